#pragma once

#include <span>

#include "engine/evolution/search_space.hpp"

namespace infogeo::evolution {

/// The parameters that no equal bounds fix. A search runs over these alone, since a direction in which
/// nothing changes would never narrow.
class FreeParameters {
 public:
  explicit FreeParameters(const SearchSpace& whole) : fixed_values_(whole.start) {
    for (Index j = 0; j < whole.size(); ++j) {
      if (whole.is_fixed(j)) continue;
      places_.push_back(j);
      for (const auto list :
           {&SearchSpace::start, &SearchSpace::sigma, &SearchSpace::lower, &SearchSpace::upper})
        (space_.*list).push_back((whole.*list)[j]);
      space_.is_log.push_back(whole.is_log[j]);
    }
  }

  const SearchSpace& space() const { return space_; }
  Index all() const { return std::ssize(fixed_values_); }
  bool are_all() const { return std::ssize(places_) == all(); }

  /// Puts the fixed values into each of the points, or else a `filler`.
  std::vector<double> whole(std::span<const double> points, std::optional<double> filler = {}) const {
    std::vector<double> out;
    for (std::size_t first = 0; first < points.size(); first += places_.size()) {
      for (const double value : fixed_values_) out.push_back(filler.value_or(value));
      for (std::size_t k = 0; k < places_.size(); ++k)
        out[out.size() - all() + places_[k]] = points[first + k];
    }
    return out;
  }

 private:
  SearchSpace space_;
  std::vector<Index> places_;
  std::vector<double> fixed_values_;
};

}  // namespace infogeo::evolution
