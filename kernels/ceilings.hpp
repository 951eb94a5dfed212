#pragma once

// The kernel that finds what a device can do at best, for benchmarks to compare with.

#include "kernels/core/view.hpp"

namespace infogeo {

struct CeilingKernels {
  /// Sizes are multiples of this.
  static constexpr Index granule = 6144;

  virtual ~CeilingKernels() = default;

  /// Repeats x = factor * x + term `rounds` times on each value, in registers: 2 flops a round, for one read
  /// and one write. So one round on a large array is bound by memory, and many rounds by arithmetic.
  virtual void multiply_add(View<float> values, float factor, float term, int rounds) = 0;
  virtual void multiply_add(View<double> values, double factor, double term, int rounds) = 0;
};

}  // namespace infogeo
