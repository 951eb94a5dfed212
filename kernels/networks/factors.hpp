#pragma once

// Row operations, as in outputs.hpp, on a layer's factors.

#include "kernels/networks/cells.hpp"

namespace infogeo::rows {

/// out = in + (relative trace(in) + absolute) I
template <class Real>
struct Damp : cells::Into<Real> {
  Block<const Real> in;
  Real relative;
  Real absolute;

  template <class Lanes>
  INFOGEO_HOST_DEVICE void operator()(Index i, Lanes lanes) const {
    Real trace = 0;
    for (Index j = lanes.first(); j < in.columns && relative != 0; j += Lanes::count) trace += in[j][j];
    const Real damping = relative * lanes.sum(trace) + absolute;
    for (Index j = lanes.first(); j < in.columns; j += Lanes::count)
      this->out[i][j] = in[i][j] + (i == j ? damping : 0);
  }
};

/// The map (h, 1) -> (U (h - c), 1) with U = diag(values + damping)^-1/2 vectors, and its inverse. The
/// damping is as above.
template <class Real>
struct Whitener : cells::Into<Real> {
  Block<Real> inverse;
  Block<const Real> vectors;  // one a row
  const Real* values;
  const Real* means;
  Real relative;
  Real absolute;

  template <class Lanes>
  INFOGEO_HOST_DEVICE void operator()(Index k, Lanes lanes) const {
    const Index n = vectors.rows;
    if (k == n) {
      for (Index j = lanes.first(); j <= n; j += Lanes::count)
        this->out[n][j] = inverse[n][j] = j == n ? 1 : 0;
      return;
    }
    Real trace = 0;
    Real centre = 0;
    for (Index j = lanes.first(); j < n; j += Lanes::count) {
      trace += std::abs(values[j]);
      centre += vectors[k][j] * means[j];
    }
    const Real length = std::sqrt(std::abs(values[k]) + relative * lanes.sum(trace) + absolute);
    centre = lanes.sum(centre);
    for (Index j = lanes.first(); j < n; j += Lanes::count) {
      this->out[k][j] = vectors[k][j] / length;
      inverse[j][k] = vectors[k][j] * length;
    }
    if (lanes.first() != 0) return;
    this->out[k][n] = -centre / length;
    inverse[k][n] = means[k];
  }
};

}  // namespace infogeo::rows
