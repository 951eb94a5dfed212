#pragma once

#include <memory>

#include "kernels/policies.hpp"

namespace infogeo::cpu {

std::unique_ptr<PolicyKernels> make_policy_kernels(int threads);

}  // namespace infogeo::cpu
