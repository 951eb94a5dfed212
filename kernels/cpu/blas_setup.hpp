#pragma once

#include <string>

namespace infogeo::cpu {

/// Gives OpenBLAS one thread, since we share out the work in fixed tiles, and the kernels of a SIMD level.
void set_up_blas(const std::string& simd_level);

/// A calling program may share OpenBLAS and OpenMP with us. It gets its thread counts back when this ends.
class BorrowedBlas {
 public:
  BorrowedBlas();
  BorrowedBlas(const BorrowedBlas&) = delete;
  BorrowedBlas& operator=(const BorrowedBlas&) = delete;
  ~BorrowedBlas();

 private:
  int blas_threads_;
  int openmp_threads_;
};

}  // namespace infogeo::cpu
