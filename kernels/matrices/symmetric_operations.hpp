#pragma once

// Operations on n x n matrices that are symmetric or about to be, for MatrixKernels.

#include "kernels/matrices/spd_rules.hpp"

namespace infogeo {

/// A row and a column. Matrices have fewer than 2^31 entries, and 32-bit division is several times cheaper.
struct Cell {
  int i;
  int j;

  static constexpr Cell at(Index cell, int n) {
    return {static_cast<int>(cell) / n, static_cast<int>(cell) % n};
  }
};

template <class Real>
struct CheckSymmetric {
  SymmetricInput<Real> input;

  static constexpr Index columns() { return 1; }
  INFOGEO_HOST_DEVICE void operator()(Index item, Index /*cell*/) const {
    const Square<const Real> a{input.matrices[item], input.n};
    input.statuses[item] = judge_symmetry(OneThread{input.n}, a, input.epsilon, false);
  }
};

/// out = factor (a + sign a^T)
template <class Real>
struct Symmetrise {
  Rows<const Real> a;
  int n;
  Real factor;
  Real sign;
  Rows<Real> out;

  constexpr Index columns() const { return Index{n} * n; }
  INFOGEO_HOST_DEVICE void operator()(Index item, Index cell) const {
    const auto [i, j] = Cell::at(cell, n);
    out[item][cell] = (a[item][cell] + sign * a[item][j * n + i]) * factor;
  }
};

/// The upper triangle by rows, its off-diagonal entries times sqrt 2, which keeps the norm.
template <class Real>
struct PackTriangle {
  Rows<const Real> a;
  int n;
  Rows<Real> out;

  constexpr Index columns() const { return Index{n} * n; }
  INFOGEO_HOST_DEVICE void operator()(Index item, Index cell) const {
    const auto [i, j] = Cell::at(cell, n);
    if (i <= j) out[item][cell - i * (i + 1) / 2] = a[item][cell] * (i == j ? Real(1) : Real(M_SQRT2));
  }
};

/// Multiplies each row of `vectors` by its eigenvalue to the power `exponent`.
template <class Real>
struct ScaleVectors {
  Rows<Real> vectors;
  int n;
  Rows<const Real> values;
  Real exponent;
  bool values_are_logarithms;

  constexpr Index columns() const { return n; }
  INFOGEO_HOST_DEVICE void operator()(Index item, Index k) const {
    const Real value = values[item][k];
    const Real factor = values_are_logarithms ? std::exp(exponent * value) : std::pow(value, exponent);
    for (int j = 0; j < n; ++j) vectors[item][k * n + j] *= factor;
  }
};

/// Multiplies entry (i, j) of a matrix in an eigenbasis by a function of values i and j.
template <class Real>
struct WeighByEigenvalues {
  enum Kind {
    exp_derivative,  // (e^x - e^y) / (x - y), after Daleckii and Krein
    log_derivative,  // its reciprocal
    lyapunov,        // 1 / (x + y)
  };

  Rows<Real> a;
  int n;
  Rows<const Real> values;
  Kind kind;

  constexpr Index columns() const { return Index{n} * n; }
  INFOGEO_HOST_DEVICE void operator()(Index item, Index cell) const {
    const auto [i, j] = Cell::at(cell, n);
    const Real x = values[item][i];
    const Real y = values[item][j];
    if (kind == lyapunov) {
      a[item][cell] /= x + y;
      return;
    }
    const Real gap = -std::abs(x - y);
    const Real slope = std::exp(x < y ? y : x) * (gap == 0 ? 1 : std::expm1(gap) / gap);
    a[item][cell] = kind == exp_derivative ? a[item][cell] * slope : a[item][cell] / slope;
  }
};

/// How far to shrink a covariance X X^T towards a multiple of the identity: by Ledoit and Wolf (2004) if X's
/// SampleEnergy is given, or else by the oracle approximation of Chen, Wiesel, Eldar and Hero (2010), which
/// here, as in scikit-learn, lacks their terms in 2 / n.
template <class Real>
struct ShrinkageIntensity {
  Rows<const Real> covariances;
  int n;
  Index samples;
  Rows<const Real> energies;
  Real* out;

  static constexpr Index columns() { return 1; }
  INFOGEO_HOST_DEVICE void operator()(Index item, Index /*cell*/) const {
    const Real* s = covariances[item];
    double unit = 0;  // the mean variance; fourth powers in the data's own unit could overflow
    for (int i = 0; i < n; ++i) unit += static_cast<double>(s[i * n + i]) / n;
    double off_target = 0;
    for (int cell = 0; cell < n * n; ++cell) {
      const double gap = s[cell] / unit - (cell % (n + 1) == 0 ? 1 : 0);
      off_target += gap * gap;
    }
    const auto count = static_cast<double>(samples);
    double noise = (off_target + n + static_cast<double>(n) * n) / (count + 1);
    if (energies) {
      noise = -(off_target + n) / count;
      for (Index t = 0; t < samples; ++t) noise += (energies[item][t] / unit) * (energies[item][t] / unit);
    }
    out[item] = off_target > 0 ? static_cast<Real>(std::fmin(std::fmax(noise / off_target, 0.0), 1.0)) : 0;
  }
};

/// out = (1 - s) a + (s trace(a) / n + ridge) I, where s is the item's own if `intensities` is given.
template <class Real>
struct Regularise {
  Rows<const Real> a;
  int n;
  Real ridge;
  Real shrinkage;
  const Real* intensities;
  Rows<Real> out;

  constexpr Index columns() const { return Index{n} * n; }
  INFOGEO_HOST_DEVICE void operator()(Index item, Index cell) const {
    const Real s = intensities != nullptr ? intensities[item] : shrinkage;
    Real added = 0;
    if (const auto [i, j] = Cell::at(cell, n); i == j) {
      for (int k = 0; k < n; ++k) added += a[item][k * n + k];
      added = s * added / n + ridge;
    }
    out[item][cell] = (1 - s) * a[item][cell] + added;
  }
};

}  // namespace infogeo
