#pragma once

#include <memory>

#include "kernels/cpu/sampler.hpp"

namespace infogeo::cpu {

std::unique_ptr<CountKernels> open_count_kernels(int threads, const SamplerSimd& simd);

}  // namespace infogeo::cpu
