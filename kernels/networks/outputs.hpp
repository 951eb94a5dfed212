#pragma once

// A network's output distribution. Each operation computes one row, which its `lanes` share: one on a CPU, a
// warp on a GPU.

#include <numbers>

#include "kernels/core/random.hpp"
#include "kernels/networks/cells.hpp"

namespace infogeo {

/// A Gaussian's variance is 1.
enum class Likelihood { softmax, bernoulli, gaussian };

struct OneLane {
  static constexpr Index first() { return 0; }
  static constexpr Index count = 1;
  static constexpr auto sum(auto value) { return value; }
  static constexpr auto max(auto value) { return value; }
};

namespace rows {

/// Turns logits into the distribution's means. Given targets (for softmax, one column of classes), it also
/// gives `weight` times the loss's gradient by the logits, and in `scores` the loss and the error.
template <class Real>
struct Score : cells::Into<Real> {
  Likelihood likelihood;
  Block<const Real> targets{};
  Block<Real> deltas{};
  Real weight = 1;
  Block<Real> scores{};
  /// If given, the error is the mean square of the differences times these. If not, the share that is wrong.
  const Real* units = nullptr;

  template <class Lanes>
  INFOGEO_HOST_DEVICE void operator()(Index i, Lanes lanes) const {
    Real loss = 0;
    Real error = 0;
    if (likelihood == Likelihood::softmax) {
      joint(i, lanes, loss, error);
    } else {
      independent(i, lanes, loss, error);
    }
    if (targets.data == nullptr || lanes.first() != 0) return;
    scores[i][0] = loss;
    scores[i][1] = error;
  }

  template <class Lanes>
  INFOGEO_HOST_DEVICE void joint(Index i, Lanes lanes, Real& loss, Real& error) const {
    Real* z = this->out[i];
    const Index n = this->out.columns;
    const Index label = targets.data != nullptr ? static_cast<Index>(*targets[i]) : 0;
    Real top = -INFINITY;
    Real chosen = 0;
    for (Index j = lanes.first(); j < n; j += Lanes::count) {
      top = z[j] > top ? z[j] : top;
      if (j == label) chosen = z[j];
    }
    top = lanes.max(top);
    chosen = lanes.sum(chosen);
    Real total = 0;
    for (Index j = lanes.first(); j < n; j += Lanes::count) {
      if (z[j] > chosen || (z[j] == chosen && j < label)) error = 1;
      z[j] = std::exp(z[j] - top);
      total += z[j];
    }
    total = lanes.sum(total);
    error = lanes.max(error);
    loss = std::log(total) + (top - chosen);
    for (Index j = lanes.first(); j < n; j += Lanes::count) {
      z[j] /= total;
      if (targets.data != nullptr) deltas[i][j] = weight * (z[j] - (j == label ? 1 : 0));
    }
  }

  template <class Lanes>
  INFOGEO_HOST_DEVICE void independent(Index i, Lanes lanes, Real& loss, Real& error) const {
    const Index n = this->out.columns;
    for (Index j = lanes.first(); j < n; j += Lanes::count) {
      const Real z = this->out[i][j];
      const Real y = targets.data != nullptr ? targets[i][j] : 0;
      Real mean = z;
      if (likelihood == Likelihood::bernoulli) {
        const Real tail = std::exp(-std::abs(z));
        mean = (z > 0 ? 1 : tail) / (1 + tail);
        loss += std::log1p(tail) + (z > 0 ? z * (1 - y) : -z * y);
      } else {
        loss += (z - y) * (z - y) / 2;
      }
      this->out[i][j] = mean;
      if (targets.data == nullptr) continue;
      deltas[i][j] = weight * (mean - y);
      if (units != nullptr) {
        error += units[j] * (mean - y) * units[j] * (mean - y);
      } else if ((z > 0) != (2 * y > 1)) {
        error += 1;
      }
    }
    loss = lanes.sum(loss);
    error = lanes.sum(error) / static_cast<Real>(n);
  }
};

/// The deltas of targets drawn from the model itself. Row i is item `first` + `items[i]`, or + i, of the
/// stream.
template <class Real>
struct SampleDeltas : cells::Into<Real> {
  Likelihood likelihood;
  Block<const Real> means;
  Random stream;
  Index first;
  const std::int32_t* items = nullptr;

  template <class Lanes>
  INFOGEO_HOST_DEVICE void operator()(Index i, Lanes lanes) const {
    const Index item = first + (items != nullptr ? items[i] : i);
    const Real* p = means[i];
    Index label = 0;
    if (likelihood == Likelihood::softmax) {
      const Real drawn = uniform(stream.block_of(item, 0)[0]);
      for (Real below = p[0]; below < drawn && label + 1 < means.columns;) below += p[++label];
    }
    for (Index j = lanes.first(); j < means.columns; j += Lanes::count) {
      if (likelihood == Likelihood::softmax) {
        this->out[i][j] = p[j] - (j == label ? 1 : 0);
        continue;
      }
      const auto bits = stream.block_of(item, static_cast<std::uint32_t>(j));
      if (likelihood == Likelihood::bernoulli) {
        this->out[i][j] = p[j] - (uniform(bits[0]) < p[j] ? 1 : 0);
      } else {  // Box and Muller's transform
        const float angle = std::numbers::pi_v<float> * (2 * uniform(bits[1]) - 1);
        this->out[i][j] = std::sqrt(-2 * std::log(uniform(bits[0]))) * cosine(angle);
      }
    }
  }

  /// In (0, 1).
  INFOGEO_HOST_DEVICE static float uniform(std::uint32_t bits) {
    return (static_cast<float>(bits >> 9U) + 0.5F) * 0x1p-23F;
  }
  INFOGEO_HOST_DEVICE static float cosine(float angle) {
#ifdef __CUDA_ARCH__
    return __cosf(angle);  // the full one takes local memory, for large angles
#else
    return std::cos(angle);
#endif
  }
};

/// Column k of a square root of the Fisher by the logits: over all k, the outer products add up to it.
template <class Real>
struct ExactDeltas : cells::Into<Real> {
  Likelihood likelihood;
  Block<const Real> means;
  Index k;

  template <class Lanes>
  INFOGEO_HOST_DEVICE void operator()(Index i, Lanes lanes) const {
    const Real* p = means[i];
    Real root = 1;
    if (likelihood != Likelihood::gaussian)
      root = std::sqrt(likelihood == Likelihood::softmax ? p[k] : p[k] * (1 - p[k]));
    for (Index j = lanes.first(); j < means.columns; j += Lanes::count)
      this->out[i][j] = root * ((j == k ? 1 : 0) - (likelihood == Likelihood::softmax ? p[j] : 0));
  }
};

/// Multiplies a change of the logits by `weight` and their Fisher.
template <class Real>
struct TimesMetric : cells::Into<Real> {
  Likelihood likelihood;
  Block<const Real> means;
  Real weight;

  template <class Lanes>
  INFOGEO_HOST_DEVICE void operator()(Index i, Lanes lanes) const {
    const Real* p = means[i];
    Real* v = this->out[i];
    Real common = 0;
    for (Index j = lanes.first(); j < means.columns; j += Lanes::count) common += p[j] * v[j];
    common = lanes.sum(common);
    for (Index j = lanes.first(); j < means.columns; j += Lanes::count) {
      if (likelihood == Likelihood::softmax) v[j] = p[j] * (v[j] - common);
      if (likelihood == Likelihood::bernoulli) v[j] *= p[j] * (1 - p[j]);
      v[j] *= weight;
    }
  }
};

}  // namespace rows
}  // namespace infogeo
