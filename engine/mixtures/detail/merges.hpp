#pragma once

#include <span>
#include <vector>

#include "engine/mixtures/detail/posterior.hpp"
#include "kernels/networks/block.hpp"

namespace infogeo::mixtures {

/// The merge moves of Hughes and Sudderth (2013). Gradient steps take thousands of passes to empty one of two
/// components that share a cluster. So a round of steps also gathers what it takes to know the bound on its
/// rows with some pairs merged, and those pairs that raise it are.
struct MergeRound {
  /// Pair p is the components pairs[2 p] and pairs[2 p + 1].
  std::vector<Index> pairs;
  /// Over the round's rows so far: the (K, moments) statistics, then the entropy that each pair would lose.
  std::vector<double> sums;

  Index size() const { return std::ssize(pairs) / 2; }

  /// Pairs each component in use with a neighbour: the nearest, the second or the third, as `number` goes up.
  static MergeRound open(const Posterior& posterior, const Moments& layout, Index number);
  /// `responsibilities` is (K, rows).
  double entropy_lost(Index pair, Block<const double> responsibilities) const;
  /// Merges in `statistics`, the best pair first and no component twice.
  void close(const Prior& prior, std::span<double> statistics) const;
};

}  // namespace infogeo::mixtures
