#pragma once

// Contractive auto-encoders, their charts, and what is done with tangents. As in cells.hpp and outputs.hpp.

#include "kernels/networks/cells.hpp"

namespace infogeo {
namespace cells {

/// A sigmoid layer's Jacobian is diag(s) W, with slopes s = h (1 - h). So its penalty is each unit's share,
/// contraction s^2 + curvature (s - s')^2, times the squared length of its weights; s' is at a noisy input.
/// `out` holds a derivative by the codes h, and becomes one by their logits, with the penalty's added.
template <class Real>
struct Contract : Into<Real> {
  Block<const Real> codes;
  Block<const Real> noisy_codes;
  const Real* squared_lengths;
  Real contraction;
  Real curvature;
  Block<Real> noisy_deltas;
  Block<Real> shares;

  INFOGEO_HOST_DEVICE void operator()(Index i, Index j) const {
    const Real h = codes[i][j];
    const Real noisy = noisy_codes[i][j];
    const Real slope = h * (1 - h);
    const Real noisy_slope = noisy * (1 - noisy);
    const Real gap = slope - noisy_slope;
    const Real twice = 2 * squared_lengths[j];
    this->out[i][j] =
        slope * (this->out[i][j] + twice * (contraction * slope + curvature * gap) * (1 - 2 * h));
    noisy_deltas[i][j] = -twice * curvature * gap * noisy_slope * (1 - 2 * noisy);
    shares[i][j] = contraction * slope * slope + curvature * gap * gap;
  }
};

/// out += factor diag(weights) in
template <class Real>
struct AddWeightedRows : Into<Real> {
  Real factor;
  const Real* weights;
  Block<const Real> in;

  INFOGEO_HOST_DEVICE void operator()(Index i, Index j) const {
    this->out[i][j] += factor * weights[i] * in[i][j];
  }
};

/// From the eigenpairs of each item's Gram matrix, the map that makes its vectors orthonormal, and in `out`
/// their singular values, the largest first. An eigenvalue below `floor` of the largest counts as that much,
/// or, if `drops`, gets a row of zeros.
template <class Real>
struct RankVectors : Into<Real> {
  const Real* values;
  const Real* vectors;
  Real* maps;
  Real floor;
  bool drops;

  INFOGEO_HOST_DEVICE void operator()(Index i, Index k) const {
    const Index n = this->out.columns;
    const Real* mine = values + i * n;
    Index place = 0;
    Real least = 0;
    for (Index j = 0; j < n; ++j) {
      const bool precedes = j < k ? !(mine[j] < mine[k]) : mine[j] > mine[k];
      place += precedes ? 1 : 0;
      least = floor * mine[j] > least ? floor * mine[j] : least;
    }
    const Real weak = drops ? 0 : least;
    const Real length = std::sqrt(mine[k] < least ? weak : mine[k]);
    const Real factor = length == 0 ? 0 : 1 / length;
    this->out[i][place] = length;
    for (Index j = 0; j < n; ++j) maps[(i * n + place) * n + j] = factor * vectors[(i * n + k) * n + j];
  }
};

/// Row i combines the tangents of example `rows[i]`, which lie end to end in its row.
template <class Real>
struct MixTangents : Into<Real> {
  Block<const Real> tangents;
  const std::int32_t* rows;
  Block<const Real> coefficients;

  INFOGEO_HOST_DEVICE void operator()(Index i, Index j) const {
    const Real* entry = tangents[rows[i]] + j;
    Real sum = 0;
    for (Index k = 0; k < coefficients.columns; ++k) sum += coefficients[i][k] * entry[k * this->out.columns];
    this->out[i][j] = sum;
  }
};

/// The distance of two planes with orthonormal (or zero) tangents, for one pair a row. `products` has for
/// each pair the far plane's `count` tangents and then the gap between the points, each times the near
/// plane's tangents and, in the last column, times the gap. Eliminating all tangents leaves the square.
template <class Real>
struct PlaneDistance : Into<Real> {
  Block<const Real> products;
  Index count;
  Real* scratch;  // (count + 1)^2 for each pair, interleaved

  /// Planes that are within about 0.01 radians of sharing a direction share it.
  static constexpr Real least_pivot = static_cast<Real>(1e-4);

  INFOGEO_HOST_DEVICE void operator()(Index pair, Index /*only*/) const {
    const Block<const Real> mine = products.some_rows(pair * (count + 1), count + 1);
    const Index near = products.columns - 1;
    const auto lower = [&](Index i, Index j) -> Real& {
      return scratch[(i * (count + 1) + j) * this->out.rows + pair];
    };
    for (Index i = 0; i <= count; ++i) {
      for (Index j = 0; j <= i; ++j) {
        const Real unit = i == j ? 1 : 0;
        Real rest = i == count ? mine[j][near] : unit;
        for (Index k = 0; k < near; ++k) rest -= mine[i][k] * mine[j][k];
        for (Index k = 0; k < j; ++k) rest -= lower(i, k) * lower(j, k);
        if (j < i) lower(i, j) = rest * lower(j, j);
        if (j == i) lower(i, i) = rest > least_pivot ? 1 / std::sqrt(rest) : 0;
        if (j == count) *this->out[pair] = rest < 0 ? 0 : std::sqrt(rest);
      }
    }
  }
};

/// out = in + R^T values, where column j of R has the one entry `entries[j]`, in row `buckets[j]`.
template <class Real>
struct AddFromBuckets : Into<Real> {
  const Real* in;
  const std::int32_t* buckets;
  const Real* entries;
  const Real* values;

  INFOGEO_HOST_DEVICE void operator()(Index /*row*/, Index j) const {
    this->out.data[j] = in[j] + entries[j] * values[buckets[j]];
  }
};

/// out = in / (by + damping)
template <class Real>
struct DivideDamped : Into<Real> {
  const Real* in;
  const Real* by;
  Real damping;

  INFOGEO_HOST_DEVICE void operator()(Index /*row*/, Index j) const {
    this->out.data[j] = in[j] / (by[j] + damping);
  }
};

}  // namespace cells

namespace rows {

/// One column: a[i] times b[i / group].
template <class Real>
struct Dots : cells::Into<Real> {
  Block<const Real> a;
  Block<const Real> b;
  Index group = 1;

  template <class Lanes>
  INFOGEO_HOST_DEVICE void operator()(Index i, Lanes lanes) const {
    const Real* x = a[i];
    const Real* y = b[i / group];
    Real chains[8] = {};  // so that the additions overlap
    Index j = lanes.first();
    for (; j + 7 * Lanes::count < a.columns; j += 8 * Lanes::count) {
      for (int k = 0; k < 8; ++k) chains[k] += x[j + k * Lanes::count] * y[j + k * Lanes::count];
    }
    Real sum = 0;
    for (; j < a.columns; j += Lanes::count) sum += x[j] * y[j];
    for (const Real chain : chains) sum += chain;
    sum = lanes.sum(sum);
    if (lanes.first() == 0) *this->out[i] = sum;
  }
};

/// One column: R in, for the R of AddFromBuckets. Of k buckets, number i has `members` i, i + k, and so on.
template <class Real>
struct SumBuckets : cells::Into<Real> {
  const Real* in;
  View<const std::int32_t> members;
  const Real* entries;

  template <class Lanes>
  INFOGEO_HOST_DEVICE void operator()(Index i, Lanes lanes) const {
    const Index buckets = this->out.rows;
    Real sum = 0;
    for (Index place = i + lanes.first() * buckets; place < members.size(); place += Lanes::count * buckets)
      sum += entries[members.data[place]] * in[members.data[place]];
    sum = lanes.sum(sum);
    if (lanes.first() == 0) *this->out[i] = sum;
  }
};

}  // namespace rows
}  // namespace infogeo
