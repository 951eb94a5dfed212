#pragma once

#include "kernels/core/view.hpp"

namespace infogeo {

/// Calls `take(k)` for each values[k] > limit(k), in rising order. Few are, so it passes over whole runs by
/// comparisons that any vector unit can make.
void for_each_above(const float* values, Index count, const auto& limit, const auto& take) {
  constexpr Index run = 16;
  for (Index first = 0; first < count; first += run) {
    if (first + run <= count) {
      int above = 0;
      for (Index i = 0; i < run; ++i) above |= values[first + i] > limit(first + i) ? 1 : 0;
      if (above == 0) continue;
    }
    for (Index k = first; k < first + run && k < count; ++k) {
      if (values[k] > limit(k)) take(k);
    }
  }
}

}  // namespace infogeo
