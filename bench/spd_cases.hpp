#pragma once

#include <algorithm>
#include <vector>

#include "kernels/matrices/planted.hpp"

namespace infogeo {

inline const std::vector<Index> spd_bench_sizes = {3, 5, 8, 16, 32, 64, 128, 512};

inline Index distinct_spd_inputs(int n) {
  return std::max<Index>((1 << 18) / (n * n) / 32 * 32, n > 128 ? 2 : 32);
}

/// Later matrices repeat the first ones, since making them all would take longer than a benchmark.
template <class Real>
std::vector<Real> repeated_spd_input(int n, Index count) {
  std::vector<Real> values = planted_matrices<Real>(n, std::min(count, distinct_spd_inputs(n)));
  const Index period = std::ssize(values);
  values.resize(count * n * n);
  for (Index k = period; k < std::ssize(values); ++k) values[k] = values[k - period];
  return values;
}

/// About 2^18 values on a CPU, and on a GPU more than its cache holds.
template <class Real>
std::vector<Real> spd_bench_input(int n, bool for_gpu) {
  return repeated_spd_input<Real>(n, for_gpu ? (1 << (n > 32 ? 23 : 25)) / (n * n) : distinct_spd_inputs(n));
}

}  // namespace infogeo
