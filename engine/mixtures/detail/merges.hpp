#pragma once

#include <span>
#include <vector>

#include "engine/io/hdf5.hpp"
#include "engine/mixtures/posterior.hpp"

namespace infogeo::mixtures {

/// The merge moves of Hughes and Sudderth (2013). Gradient steps take thousands of passes to empty one of two
/// components that share a cluster. So a round of steps also gathers what it takes to know the bound on its
/// rows with some groups of components merged, and those that raise it are.
struct MergeRound {
  std::vector<std::vector<Index>> groups;
  /// Over the round's rows so far: the (K, moments) statistics, then the entropy that each group would lose.
  std::vector<double> sums;

  Index size() const { return std::ssize(groups); }

  /// Pairs each component in use with a neighbour: the nearest, the second or the third, as `number` goes up.
  /// Many rows tell two slices of a cluster from a Gaussian, so all that touch are tried together too.
  static MergeRound open(const Posterior& posterior, const Moments& layout, Index number);
  /// Merges in `statistics`, the best group first and no component twice.
  void close(const Prior& prior, std::span<double> statistics) const;

  static MergeRound read(const Hdf5File& checkpoint, Index components, Index moments);
  void write(Hdf5File& checkpoint) const;
};

}  // namespace infogeo::mixtures
