#pragma once

// Batch normalisation (Ioffe and Szegedy, 2015). A layer's `affine` is its gains, then its shifts.

#include "kernels/networks/cells.hpp"

namespace infogeo::rows {

/// The sums of a over each column, then those of a b. `out` only counts the columns, as its rows.
template <class Real>
struct ColumnSums : cells::Into<Real> {
  Block<const Real> a;
  Block<const Real> b;
  double* sums;

  template <class Lanes>
  INFOGEO_HOST_DEVICE void operator()(Index j, Lanes lanes) const {
    double plain = 0;
    double weighted = 0;
    for (Index i = lanes.first(); i < a.rows; i += Lanes::count) {
      plain += a[i][j];
      weighted += double{a[i][j]} * b[i][j];
    }
    plain = lanes.sum(plain);
    weighted = lanes.sum(weighted);
    if (lanes.first() != 0) return;
    sums[j] = plain;
    sums[a.columns + j] = weighted;
  }
};

}  // namespace infogeo::rows

namespace infogeo::cells {

constexpr double least_variance = 1e-5;

/// From the ColumnSums: the batch's means in `out` and one over its deviations after them, and the running
/// means and variances likewise.
template <class Real>
struct TakeMoments : Into<Real> {
  const double* sums;
  double rows;
  Real* running;
  Real memory;

  INFOGEO_HOST_DEVICE void operator()(Index /*row*/, Index j) const {
    const Index n = this->out.columns;
    const double mean = sums[j] / rows;
    const double variance = std::abs(sums[n + j] / rows - mean * mean);
    this->out.data[j] = static_cast<Real>(mean);
    this->out.data[n + j] = static_cast<Real>(1 / std::sqrt(variance + least_variance));
    running[j] = memory * running[j] + (1 - memory) * static_cast<Real>(mean);
    running[n + j] = memory * running[n + j] + (1 - memory) * static_cast<Real>(variance);
  }
};

template <class Real>
struct Normalise : Into<Real> {
  const Real* moments;
  const Real* affine;
  Block<Real> standard;  // kept for the way back

  INFOGEO_HOST_DEVICE void operator()(Index i, Index j) const {
    const Index n = this->out.columns;
    const Real z = (this->out[i][j] - moments[j]) * moments[n + j];
    standard[i][j] = z;
    this->out[i][j] = affine[j] * z + affine[n + j];
  }
};

/// Takes deltas back through it. `sums` are the ColumnSums of the deltas and the standard values.
template <class Real>
struct Denormalise : Into<Real> {
  const Real* moments;
  const Real* affine;
  Block<const Real> standard;
  const double* sums;
  double rows;

  INFOGEO_HOST_DEVICE void operator()(Index i, Index j) const {
    const Index n = this->out.columns;
    const auto shared = static_cast<Real>((sums[j] + standard[i][j] * sums[n + j]) / rows);
    this->out[i][j] = affine[j] * moments[n + j] * (this->out[i][j] - shared);
  }
};

/// The gradient by `affine`, from the same sums.
template <class Real>
struct AffineGradient : Into<Real> {
  const double* sums;

  INFOGEO_HOST_DEVICE void operator()(Index /*row*/, Index j) const {
    const Index n = this->out.columns;
    this->out.data[j] = static_cast<Real>(sums[n + j]);
    this->out.data[n + j] = static_cast<Real>(sums[j]);
  }
};

/// Makes a layer's weights do what it and its normalisation do with the running moments.
template <class Real>
struct FoldNormalisation : Into<Real> {
  const Real* running;
  const Real* affine;

  INFOGEO_HOST_DEVICE void operator()(Index i, Index j) const {
    const Index n = this->out.rows;
    const Real gain = affine[i] / std::sqrt(running[n + i] + static_cast<Real>(least_variance));
    Real& weight = this->out[i][j];
    weight = j + 1 < this->out.columns ? gain * weight : gain * (weight - running[i]) + affine[n + i];
  }
};

}  // namespace infogeo::cells
