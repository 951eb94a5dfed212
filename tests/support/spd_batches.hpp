#pragma once

#include <cmath>
#include <random>
#include <vector>

#include "kernels/core/view.hpp"

namespace infogeo::test {

/// Well-conditioned SPD matrices, but for units that grow by 10^`slope` from channel to channel.
template <class Real>
std::vector<Real> spd_batch(Index count, Index n, unsigned seed, double slope = 0) {
  std::mt19937 random(seed);
  std::vector<Real> values(count * n * n);
  for (Index item = 0; item < count; ++item) {
    for (Index i = 0; i < n; ++i) {
      for (Index j = 0; j <= i; ++j) {
        const double noise = std::uniform_real_distribution(-1.0, 1.0)(random);
        const double entry = (i == j ? 2 + noise : noise / static_cast<double>(n)) *
                             std::pow(10, slope * static_cast<double>(i + j));
        values[(item * n + i) * n + j] = values[(item * n + j) * n + i] = static_cast<Real>(entry);
      }
    }
  }
  return values;
}

}  // namespace infogeo::test
