#pragma once

#include <memory>
#include <string>
#include <vector>

#include "kernels/core/device.hpp"

namespace infogeo::cpu {

/// The SIMD levels that are both compiled in and supported here, best first.
std::vector<std::string> simd_levels();

/// An empty `simd_level` takes the best.
std::unique_ptr<Device> open_device(int threads, const std::string& simd_level = "");

/// A calling program may share OpenBLAS and OpenMP with us. It gets its thread counts back when this ends,
/// and OpenBLAS's, which all threads share, when the last of them does.
class BorrowedBlas {
 public:
  BorrowedBlas();
  BorrowedBlas(const BorrowedBlas&) = delete;
  BorrowedBlas& operator=(const BorrowedBlas&) = delete;
  ~BorrowedBlas();

 private:
  int openmp_threads_;
};

}  // namespace infogeo::cpu
