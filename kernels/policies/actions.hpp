#pragma once

// A policy's distribution of actions at each step of a batch. Each operation computes a whole row.

#include <cmath>

#include "kernels/dense/block.hpp"

namespace infogeo::steps {

/// A softmax of the outputs, or a Gaussian about them.
struct Choices {
  Block<const double> outputs;
  const double* log_sigmas;  // null for a softmax

  static constexpr Index columns() { return 1; }
  INFOGEO_HOST_DEVICE double log_normaliser(Index i) const {
    const double* z = outputs[i];
    double top = z[0];
    for (Index j = 1; j < outputs.columns; ++j) top = z[j] > top ? z[j] : top;
    double total = 0;
    for (Index j = 0; j < outputs.columns; ++j) total += std::exp(z[j] - top);
    return top + std::log(total);
  }
};

/// The derivatives of the action's log probability, times the step's weight if there are any.
struct Scores : Choices {
  Block<const double> actions;
  const double* weights;
  Block<double> by_outputs;
  Block<double> by_log_sigmas;

  INFOGEO_HOST_DEVICE void operator()(Index i, Index /*cell*/) const {
    const double weight = weights != nullptr ? weights[i] : 1;
    const double shift = log_sigmas == nullptr ? log_normaliser(i) : 0;
    for (Index j = 0; j < outputs.columns; ++j) {
      if (log_sigmas == nullptr) {
        const double taken = j == static_cast<Index>(*actions[i]) ? 1 : 0;
        by_outputs[i][j] = weight * (taken - std::exp(outputs[i][j] - shift));
        continue;
      }
      const double precision = std::exp(-log_sigmas[j]);
      const double noise = (actions[i][j] - outputs[i][j]) * precision;
      by_outputs[i][j] = weight * noise * precision;
      by_log_sigmas[i][j] = weight * (noise * noise - 1);
    }
  }
};

/// Multiplies a change of the outputs by their Fisher matrix.
struct TimesMetric : Choices {
  Block<double> changes;

  INFOGEO_HOST_DEVICE void operator()(Index i, Index /*cell*/) const {
    double* v = changes[i];
    if (log_sigmas != nullptr) {
      for (Index j = 0; j < outputs.columns; ++j) v[j] *= std::exp(-2 * log_sigmas[j]);
      return;
    }
    const double shift = log_normaliser(i);
    double mean = 0;
    for (Index j = 0; j < outputs.columns; ++j) mean += std::exp(outputs[i][j] - shift) * v[j];
    for (Index j = 0; j < outputs.columns; ++j) v[j] = std::exp(outputs[i][j] - shift) * (v[j] - mean);
  }
};

/// KL(this, other)
struct Divergence : Choices {
  Choices other;
  double* out;

  INFOGEO_HOST_DEVICE void operator()(Index i, Index /*cell*/) const {
    const double shift = log_sigmas == nullptr ? log_normaliser(i) : 0;
    const double other_shift = log_sigmas == nullptr ? other.log_normaliser(i) : 0;
    double sum = 0;
    for (Index j = 0; j < outputs.columns; ++j) {
      const double gap = (outputs[i][j] - shift) - (other.outputs[i][j] - other_shift);
      if (log_sigmas == nullptr) {
        sum += std::exp(outputs[i][j] - shift) * gap;
        continue;
      }
      const double narrowing = log_sigmas[j] - other.log_sigmas[j];
      const double distance = gap * std::exp(-other.log_sigmas[j]);
      sum += (std::expm1(2 * narrowing) + distance * distance) / 2 - narrowing;
    }
    out[i] = sum;
  }
};

}  // namespace infogeo::steps
