#pragma once

#include "engine/data/formula.hpp"

namespace infogeo::embedding {

/// Points of a Euclidean space, all in each rank's memory. The constructor and `find_neighbours` are
/// collective.
class Cloud {
 public:
  Cloud(const Source& array, const ArraySettings& settings, Runtime& runtime);

  const Items& items() const { return items_; }
  Runtime& runtime() const { return runtime_; }
  Element precision() const { return precision_; }
  Index size() const { return items_.size(); }
  Index width() const { return items_.array().item_size(); }
  /// This rank's points.
  Range share() const { return share_; }

  /// The k that was asked for, or the usual one if there are enough points. Throws if there are not.
  Index neighbours_for(std::optional<Index> wanted, Index usual) const;
  /// For each point of the share, its k nearest others, the nearest first.
  std::vector<Index> find_neighbours(Index k) const;

  Vector offset(Index from, Index to) const;
  Vector squared_distances(Index from, std::span<const Index> others) const;

  /// Calls `use` for each point of the share, from the rank's threads. Collective.
  void for_share(const std::string& activity, const std::function<void(Index point, int thread)>& use) const;

 private:
  template <class Real>
  void load(std::vector<Real>& values);
  template <class Real>
  std::vector<Index> search(const std::vector<Real>& values, Index k) const;

  Runtime& runtime_;
  Items items_;
  Element precision_;
  Range share_;
  std::vector<float> floats_;
  std::vector<double> doubles_;
};

}  // namespace infogeo::embedding
