#pragma once

// From values to each sample's weights, for EvolutionKernels.

#include <bit>
#include <cmath>

#include "kernels/core/range.hpp"
#include "kernels/core/view.hpp"

namespace infogeo {

/// The terms of a sum over ranks that hands everyone's numbers to all: the bits of this rank's, and 0
/// elsewhere. With a `sign` they become sort keys, of which a failure's is infinite.
struct PackBits {
  const double* mine;
  Range places;
  double sign;  // 0 to leave them as they are
  std::int64_t* terms;

  static constexpr Index columns() { return 1; }
  INFOGEO_HOST_DEVICE void operator()(Index place, Index /*cell*/) const {
    double value = place >= places.first && place < places.last ? mine[place - places.first] : 0;
    if (sign != 0) value = std::abs(value) < INFINITY ? sign * value + 0.0 : INFINITY;  // + 0 leaves no -0
    terms[place] = std::bit_cast<std::int64_t>(value);
  }
};

/// How many of the sorted keys are below `key`, or with `or_equal` not above it.
INFOGEO_HOST_DEVICE inline Index count_below(View<const double> sorted, double key, bool or_equal) {
  Index low = 0;
  for (Index high = sorted.size(); low < high;) {
    const Index middle = (low + high) / 2;
    if (sorted[middle] < key || (or_equal && sorted[middle] == key)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

/// Of a generation's keys.
struct Ranking {
  double best;
  double median;
  double worst;
  Index best_sample;
  Index failures;
};

struct Summarise {
  View<const double> sorted;
  const std::int32_t* order;
  Ranking* out;

  static constexpr Index columns() { return 1; }
  INFOGEO_HOST_DEVICE void operator()(Index /*item*/, Index /*cell*/) const {
    const Index size = sorted.size();
    *out = {sorted[0], sorted[size / 2], sorted[size - 1], order[0],
            size - count_below(sorted, INFINITY, false)};
  }
};

/// Fills a column for each sample. Equal keys share the mean of their places' utilities.
struct WeighSamples {
  enum Row { mean_weight, shape_weight, utility, place, squared_norm, rows };

  const double* keys;
  View<const double> sorted;
  View<const double, 2> running_sums;  // from 0, of the utilities for the mean and of those for the shape
  Index first;
  Index dimension;
  double freedom;        // of a Student t, or 0
  bool evens_negatives;  // a negative weight acts as if the sample had the usual length
  View<double, 2> out;   // its squared norms are read for those two

  static constexpr Index columns() { return 1; }
  INFOGEO_HOST_DEVICE void operator()(Index column, Index /*cell*/) const {
    if (first + column >= sorted.size()) {  // it only fills the last block
      out[mean_weight][column] = out[shape_weight][column] = 0;
      return;
    }
    const Index low = count_below(sorted, keys[first + column], false);
    const Index high = count_below(sorted, keys[first + column], true);
    double for_mean = (running_sums[0][high] - running_sums[0][low]) / static_cast<double>(high - low);
    double for_shape = (running_sums[1][high] - running_sums[1][low]) / static_cast<double>(high - low);
    out[utility][column] = for_mean;
    out[place][column] = static_cast<double>(low + high) / 2;
    const auto d = static_cast<double>(dimension);
    if (freedom > 0) {
      const double damping = (freedom + d) / (freedom + out[squared_norm][column]);
      for_mean *= damping;
      for_shape *= damping;
    }
    // The start has no length to even.
    if (evens_negatives && for_shape < 0 && out[squared_norm][column] > 1e-30)
      for_shape *= d / out[squared_norm][column];
    out[mean_weight][column] = for_mean;
    out[shape_weight][column] = for_shape;
  }
};

}  // namespace infogeo
