#pragma once

// Natural gradients from weighted noise, and the pieces of a matrix exponential, for EvolutionKernels.

#include <cmath>

#include "kernels/core/view.hpp"

namespace infogeo {

/// Each row of noise times `factor` and its weight. A row beyond the weights has `last_weight` alone.
struct WeighRows {
  const double* noise;
  Index dimension;
  View<const double> weights;
  double factor;
  double last_weight;
  const double* extra;  // if given, one more column
  double* out;

  constexpr Index columns() const { return dimension + (extra != nullptr ? 1 : 0); }
  INFOGEO_HOST_DEVICE void operator()(Index row, Index j) const {
    const double weight = row < weights.size() ? factor * weights[row] : last_weight;
    out[row * columns() + j] = j < dimension ? weight * noise[row * dimension + j] : extra[row];
  }
};

/// For each block of rows: the weighted sums of the noise, then those of its squares.
struct SeparableGradient {
  const double* noise;
  const double* weights;
  Index block;
  Index dimension;
  double* sums;

  constexpr Index columns() const { return dimension; }
  INFOGEO_HOST_DEVICE void operator()(Index item, Index j) const {
    double linear = 0;
    double squared = 0;
    for (Index row = item * block; row < (item + 1) * block; ++row) {
      const double term = weights[row] * noise[row * dimension + j];
      linear += term;
      squared += term * noise[row * dimension + j];
    }
    sums[2 * item * dimension + j] = linear;
    sums[(2 * item + 1) * dimension + j] = squared;
  }
};

struct SeparableStep {
  const double* sums;
  Index dimension;
  double mean_rate;
  double scale_rate;
  double* mean;
  double* sigmas;

  constexpr Index columns() const { return dimension; }
  INFOGEO_HOST_DEVICE void operator()(Index /*item*/, Index j) const {
    mean[j] += mean_rate * sigmas[j] * sums[j];
    sigmas[j] *= std::exp(scale_rate / 2 * sums[dimension + j]);
  }
};

/// Rounds each block's sums to fixed point, where they add exactly.
struct SumBlocks {
  View<const double, 2> blocks;
  double scale;
  std::int64_t* terms;

  constexpr Index columns() const { return blocks.extents[1]; }
  INFOGEO_HOST_DEVICE void operator()(Index /*item*/, Index j) const {
    std::int64_t sum = 0;
    for (Index block = 0; block < blocks.extents[0]; ++block)
      sum += static_cast<std::int64_t>(blocks[block][j] * scale);
    terms[j] = sum;
  }
};

struct FromFixedPoint {
  View<const std::int64_t> totals;
  double scale;
  double* out;

  constexpr Index columns() const { return totals.size(); }
  INFOGEO_HOST_DEVICE void operator()(Index /*item*/, Index j) const {
    out[j] = static_cast<double>(totals[j]) / scale;
  }
};

/// out = alpha a + beta v v^T. The items are the rows, here and below.
struct AddOuterProduct {
  double alpha;
  const double* a;
  double beta;
  const double* v;  // null for none
  Index n;
  double* out;

  constexpr Index columns() const { return n; }
  INFOGEO_HOST_DEVICE void operator()(Index i, Index j) const {
    out[i * n + j] = alpha * a[i * n + j] + (v != nullptr ? beta * (v[i] * v[j]) : 0);
  }
};

/// The diagonal of X, then that of X X.
struct Traces {
  const double* x;
  Index n;
  double* out;

  static constexpr Index columns() { return 1; }
  INFOGEO_HOST_DEVICE void operator()(Index i, Index /*cell*/) const {
    double sum = 0;
    for (Index j = 0; j < n; ++j) sum += x[i * n + j] * x[j * n + i];
    out[i] = x[i * n + i];
    out[n + i] = sum;
  }
};

/// out = c0 I + c1 X + c2 X^2 + c3 X^3
struct Cubic {
  double c0;
  double c1;
  double c2;
  double c3;
  const double* x;
  const double* square;
  const double* cube;
  Index n;
  double* out;

  constexpr Index columns() const { return n; }
  INFOGEO_HOST_DEVICE void operator()(Index i, Index j) const {
    const Index cell = i * n + j;
    out[cell] = c3 * cube[cell] + c2 * square[cell] + c1 * x[cell] + (i == j ? c0 : 0);
  }
};

}  // namespace infogeo
