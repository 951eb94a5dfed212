#pragma once

#include <memory>

#include "kernels/scoring.hpp"

namespace infogeo::cpu {

std::unique_ptr<ScoringKernels> open_scoring_kernels(int threads);

}  // namespace infogeo::cpu
