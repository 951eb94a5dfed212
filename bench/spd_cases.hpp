#pragma once

#include <algorithm>
#include <vector>

#include "kernels/matrices/planted.hpp"

namespace infogeo {

inline const std::vector<Index> spd_bench_sizes = {3, 5, 8, 16, 32, 64, 128, 512};

/// About 2^18 values on a CPU. On a GPU it is 2^25, which no cache holds; those repeat the first ones, since
/// making them all would take longer than the benchmark.
template <class Real>
std::vector<Real> spd_bench_input(int n, bool for_gpu) {
  const Index size = Index{n} * n;
  const Index distinct = std::max<Index>((Index{1} << 18) / size / 32 * 32, n > 128 ? 2 : 32);
  std::vector<Real> values = planted_matrices<Real>(n, distinct);
  if (for_gpu) values.resize((Index{1} << (n > 32 ? 23 : 25)) / size * size);
  for (Index k = distinct * size; k < std::ssize(values); ++k) values[k] = values[k - distinct * size];
  return values;
}

}  // namespace infogeo
