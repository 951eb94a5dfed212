#include "engine/mixtures/detail/predictive.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "engine/maths/special.hpp"

namespace infogeo::mixtures {
namespace {

/// How much the doubt about a component's mean shortens squared distances.
double shrinkage_of(const Component& component) { return component.beta / (component.beta + 1); }

}  // namespace

Predictive::Predictive(const Posterior& posterior, const Moments& layout)
    : posterior_(posterior), layout_(layout) {
  const Index wisharts = layout.columns / layout.block();
  for (const Component& one : posterior.components()) {
    log_peaks_.push_back(
        std::log(posterior.weight(std::ssize(log_peaks_))) +
        wisharts * (log_gamma((one.nu + 1) / 2) - log_gamma((one.nu + 1 - layout.block()) / 2)) +
        (layout.columns * std::log(shrinkage_of(one) / std::numbers::pi) - one.log_det_scatter) / 2);
    distances_.insert(distances_.end(), one.distance.begin(), one.distance.end());
  }
}

std::span<const double> Predictive::log_densities(Tile& tile) const {
  if (!layout_.diagonal) tile.evaluate(distances_);
  for (Index k = 0; k < std::ssize(log_peaks_); ++k) {
    const Component& one = posterior_.components()[k];
    const double shrinkage = shrinkage_of(one);
    const std::span logs(tile.table()[k], tile.size());
    if (layout_.diagonal) {
      std::ranges::fill(logs, 0);
      for (Index j = 0; j < layout_.columns; ++j) {
        const double factor = shrinkage / one.scatter[j];
        for (Index i = 0; i < tile.size(); ++i) {
          const double offset = tile.column(j)[i] - one.mean[j];
          logs[i] += std::log1p(factor * offset * offset);
        }
      }
    } else {
      for (double& distance : logs) distance = std::log1p(shrinkage * std::max(distance, 0.0));
    }
    for (double& value : logs) value = log_peaks_[k] - (one.nu + 1) / 2 * value;
  }
  return tile.normalise();
}

}  // namespace infogeo::mixtures
