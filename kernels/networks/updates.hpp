#pragma once

// Each optimiser's update in one pass. `out` is the weights, as a row.

#include "kernels/networks/cells.hpp"

namespace infogeo::cells {

template <class Real>
struct MomentumStep : Into<Real> {
  const Real* gradient;
  Real* velocity;
  Real momentum;
  Real rate;

  INFOGEO_HOST_DEVICE void operator()(Index /*row*/, Index j) const {
    const Real v = momentum * velocity[j] + gradient[j];
    velocity[j] = v;
    this->out.data[j] -= rate * v;
  }
};

/// With Adam's bias corrections, for steps that count from 0.
inline float corrected_rate(double rate, float momentum, float memory, Index step) {
  const auto count = static_cast<double>(step + 1);
  return static_cast<float>(rate *
                            (std::sqrt(1 - std::pow(memory, count)) / (1 - std::pow(momentum, count))));
}

/// Adam (Kingma and Ba, 2015), with a corrected `rate`. Without momentum it is RMSprop.
template <class Real>
struct AdaptiveStep : Into<Real> {
  const Real* gradient;
  Real* mean;
  Real* square;
  Real mean_memory;
  Real square_memory;
  Real rate;

  INFOGEO_HOST_DEVICE void operator()(Index /*row*/, Index j) const {
    const Real g = gradient[j];
    const Real m = mean_memory * mean[j] + (1 - mean_memory) * g;
    const Real s = square_memory * square[j] + (1 - square_memory) * g * g;
    mean[j] = m;
    square[j] = s;
    this->out.data[j] -= rate * m / (std::sqrt(s) + static_cast<Real>(1e-8));
  }
};

/// A step of `rate` against `direction`, cut to a KL divergence of `bound`, and then scaled by `share`. The
/// direction's squared length in the Fisher metric stays on the device. One that is not finite moves nothing.
template <class Real>
struct TrustedStep : Into<Real> {
  const Real* direction;
  const double* squared_length;
  double rate;
  double bound;
  double share;

  INFOGEO_HOST_DEVICE Real size() const {
    const double q = *squared_length;
    const bool usable = q > 0 && q < INFINITY;
    if (!usable) return 0;
    return static_cast<Real>(share * (q * rate * rate > 2 * bound ? std::sqrt(2 * bound / q) : rate));
  }
  INFOGEO_HOST_DEVICE void operator()(Index /*row*/, Index j) const {
    if (const Real step = size(); step != 0) this->out.data[j] -= step * direction[j];
  }
};

}  // namespace infogeo::cells
