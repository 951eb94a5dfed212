#pragma once

#include <memory>

#include "kernels/ceilings.hpp"

namespace infogeo::cpu {

std::unique_ptr<CeilingKernels> make_ceiling_kernels(int threads);

}  // namespace infogeo::cpu
