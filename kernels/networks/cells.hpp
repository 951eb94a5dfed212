#pragma once

// What lies between the products of a network's passes and of its Fisher blocks. Each computes one cell.

#include <cmath>

#include "kernels/dense/block.hpp"

namespace infogeo {

enum class Activation { relu, tanh, sigmoid };

namespace cells {

/// The block whose cells an operation runs over.
template <class Real>
struct Into {
  Block<Real> out;

  constexpr Index columns() const { return out.columns; }
};

template <class Real>
struct Fill : Into<Real> {
  Real value = 0;
  Real diagonal = value;

  INFOGEO_HOST_DEVICE void operator()(Index i, Index j) const { this->out[i][j] = i == j ? diagonal : value; }
};

template <class Real>
struct Scale : Into<Real> {
  Real factor;
  Block<const Real> in;

  INFOGEO_HOST_DEVICE void operator()(Index i, Index j) const { this->out[i][j] = factor * in[i][j]; }
};

/// out = keep out + factor in
template <class Real>
struct Add : Into<Real> {
  Real factor;
  Block<const Real> in;
  Real keep = 1;

  INFOGEO_HOST_DEVICE void operator()(Index i, Index j) const {
    this->out[i][j] = keep * this->out[i][j] + factor * in[i][j];
  }
};

template <class Real>
struct AddSquare : Into<Real> {
  Block<const Real> in;

  INFOGEO_HOST_DEVICE void operator()(Index i, Index j) const { this->out[i][j] += in[i][j] * in[i][j]; }
};

template <class Real>
struct Gather : Into<Real> {
  Block<const Real> in;
  const std::int32_t* rows;

  INFOGEO_HOST_DEVICE void operator()(Index i, Index j) const { this->out[i][j] = in[rows[i]][j]; }
};

/// Copies the lower triangle to the upper.
template <class Real>
struct Mirror : Into<Real> {
  INFOGEO_HOST_DEVICE void operator()(Index i, Index j) const {
    if (j > i) this->out[i][j] = this->out[j][i];
  }
};

/// Each row's gradient by a layer's weights: its delta times its input.
template <class Real>
struct Outer : Into<Real> {
  Block<const Real> deltas;
  Block<const Real> inputs;

  INFOGEO_HOST_DEVICE void operator()(Index i, Index j) const {
    const auto cell = static_cast<unsigned>(j);
    const auto width = static_cast<unsigned>(inputs.columns);
    this->out[i][j] = deltas[i][cell / width] * inputs[i][cell % width];
  }
};

template <class Real>
struct Activate : Into<Real> {
  Activation kind;

  INFOGEO_HOST_DEVICE void operator()(Index i, Index j) const {
    Real& x = this->out[i][j];
    if (kind == Activation::relu) {
      x = x < 0 ? 0 : x;
    } else {
      x = kind == Activation::tanh ? std::tanh(x) : 1 / (1 + std::exp(-x));
    }
  }
};

/// Multiplies by the activation's slope, which its value gives.
template <class Real>
struct TimesSlope : Into<Real> {
  Activation kind;
  Block<const Real> values;

  INFOGEO_HOST_DEVICE void operator()(Index i, Index j) const {
    const Real a = values[i][j];
    if (kind == Activation::relu) {
      this->out[i][j] *= a > 0 ? 1 : 0;
    } else {
      this->out[i][j] *= (1 - a) * (kind == Activation::tanh ? 1 + a : a);
    }
  }
};

/// out = log(2 cosh(in))
template <class Real>
struct LogCosh : Into<Real> {
  Block<const Real> in;

  INFOGEO_HOST_DEVICE void operator()(Index i, Index j) const {
    const Real size = std::abs(in[i][j]);
    this->out[i][j] = size + std::log1p(std::exp(-2 * size));
  }
};

/// The covariance, from second moments whose last row holds the means.
template <class Real>
struct Centre : Into<Real> {
  Block<const Real> moments;

  INFOGEO_HOST_DEVICE void operator()(Index i, Index j) const {
    const Real* means = moments[moments.rows - 1];
    this->out[i][j] = moments[i][j] - means[i] * means[j];
  }
};

}  // namespace cells
}  // namespace infogeo
