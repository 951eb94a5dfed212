#pragma once

#include <span>
#include <vector>

#include "engine/mixtures/detail/tile.hpp"

namespace infogeo::mixtures {

/// The posterior predictive density: a mixture of Student's t (Bishop, 2006, 10.2.3). A diagonal component is
/// a product of one t for each column.
class Predictive {
 public:
  Predictive(const Posterior& posterior, const Moments& layout);

  /// Of the tile's rows, in standard units. Overwrites its table.
  std::span<const double> log_densities(Tile& tile) const;

 private:
  const Posterior& posterior_;
  Moments layout_;
  std::vector<double> log_peaks_;  // of each component, with its weight
  std::vector<double> distances_;  // (K, moments)
};

}  // namespace infogeo::mixtures
