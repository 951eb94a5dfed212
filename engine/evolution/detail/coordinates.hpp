#pragma once

#include <optional>

#include "engine/evolution/detail/strategy.hpp"
#include "engine/evolution/search_space.hpp"

namespace infogeo::evolution {

/// The unbounded, linear coordinates in which a search space is searched.
class Coordinates {
 public:
  Coordinates(const SearchSpace& space, Device& device);

  /// Null if the coordinates are the parameters.
  const ParameterMap* on_device() const { return on_device_.view().data; }
  std::vector<double> parameters_at(std::vector<double> point) const;

  const Marginals& first() const { return first_; }
  /// A restart begins anywhere between two bounds, and otherwise a standard deviation or so from the first
  /// start.
  Marginals start_of(Index restart, Index seed) const;
  /// Whether each parameter is also known well for its own size, which a first sigma far above that does not
  /// show.
  bool is_resolved(const Marginals& now, double tolerance) const;
  /// A parameter that stays wide while others narrow has had no effect, perhaps because its scale is far
  /// larger than its sigma. Nothing if there is none that has room to be tried more widely.
  std::optional<Marginals> with_idle_widened(Marginals now) const;

 private:
  std::vector<ParameterMap> maps_;
  Buffer<ParameterMap> on_device_;
  Marginals first_;
};

}  // namespace infogeo::evolution
