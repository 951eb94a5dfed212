#pragma once

#include <string>

namespace infogeo::cpu {

/// Gives OpenBLAS one thread, since we share out the work in fixed tiles, and the kernels of a SIMD level.
void set_up_blas(const std::string& simd_level);

/// OpenBLAS spins for ever if it cannot map a thread's buffer. Under `ulimit -v`, this has it map them now,
/// or throws.
void reserve_blas_memory(int threads);

}  // namespace infogeo::cpu
