#pragma once

// A critic's view of a batch, which has a row for each step of each episode.

#include "kernels/networks/cells.hpp"
#include "kernels/policies/worlds.hpp"

namespace infogeo::steps {

/// Logged observations, standardised and followed by a one. Squashing keeps those far outside the first
/// episodes' range from ruling a least-squares fit.
struct Standardise : cells::Into<double> {
  const double* observations;
  const std::int32_t* rows;
  const double* offset;
  const double* scale;
  bool squashes;

  INFOGEO_HOST_DEVICE void operator()(Index i, Index j) const {
    const Index n = out.columns - 1;
    if (j == n) {
      out[i][j] = 1;
      return;
    }
    const double x = (observations[rows[i] * n + j] - offset[j]) / scale[j];
    out[i][j] = squashes ? std::asinh(x) : x;
  }
};

struct Waves : cells::Into<double> {
  INFOGEO_HOST_DEVICE void operator()(Index i, Index j) const { out[i][j] = worlds::cosine(out[i][j]); }
};

/// out = now - discounts out. Columns from `carried` on have no next value.
struct SubtractNext : cells::Into<double> {
  Block<const double> now;
  const double* discounts;
  Index carried;

  INFOGEO_HOST_DEVICE void operator()(Index i, Index j) const {
    out[i][j] = now[i][j] - (j < carried ? discounts[i] * out[i][j] : 0);
  }
};

/// Decaying sums along an episode, in place. The items are episodes.
struct Traces : cells::Into<double> {
  const std::int32_t* firsts;  // each episode's first row, and then the number of rows
  double decay;
  bool backwards;

  INFOGEO_HOST_DEVICE void operator()(Index episode, Index j) const {
    const Index first = firsts[episode];
    const Index last = firsts[episode + 1] - 1;
    double sum = 0;
    for (Index k = 0; k <= last - first; ++k) {
      double& cell = out[backwards ? last - k : first + k][j];
      sum = decay * sum + cell;
      cell = sum;
    }
  }
};

}  // namespace infogeo::steps
