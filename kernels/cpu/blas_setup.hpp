#pragma once

#include <string>

namespace infogeo::cpu {

/// Gives OpenBLAS one thread, since we share out the work in fixed tiles, and the kernels of a SIMD level.
void set_up_blas(const std::string& simd_level);

}  // namespace infogeo::cpu
