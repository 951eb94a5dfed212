#pragma once

// One pass over an array's rows before training, which checks them, fingerprints them and measures their
// columns. The results have the same bits on any number of ranks.

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "engine/data/items.hpp"
#include "engine/runtime/reproducible_sum.hpp"

namespace infogeo {

/// Consecutive rows of an array, as `RowScan` has read them.
struct RowBlock {
  Index number = 0;
  Range rows;
  std::span<double> values;
};

/// Cuts an array into blocks of rows that do not depend on the ranks, and gives each rank a run of them.
struct RowScan {
  Items items;
  Index block_rows;
  /// Whether the blocks are made equal to within a row. Otherwise only the last is shorter than `block_rows`.
  bool evens_blocks = false;

  /// The rows of this rank's blocks.
  Range my_rows(const Ranks& ranks) const;

  /// Passes each of this rank's blocks to `visit`, which returns the block's term of a fingerprint. Returns
  /// the sum of the terms over all ranks. Checkpoints store it, so each subject keeps its own formula.
  /// Collective.
  std::uint64_t run(const Ranks& ranks, const std::function<std::uint64_t(RowBlock&)>& visit) const;
};

struct ColumnStatistics {
  double mean;
  double variance;  // rounding may leave a constant column's just below 0
  double least;
  double most;
};

/// Gathers each column's statistics from the blocks of a `RowScan`.
class ColumnSurvey {
 public:
  /// Sums are taken of the offsets from `origin`, a typical row, so they keep their digits wherever the data
  /// lies.
  explicit ColumnSurvey(std::vector<double> origin);

  const std::vector<double>& origin() const { return origin_; }

  /// Adds the rows of one block.
  void add(std::span<const double> values);
  /// `rows` counts the rows that all ranks have added. Collective, and the last call.
  std::vector<ColumnStatistics> finish(Index rows, const Ranks& ranks);

 private:
  std::vector<double> origin_;
  ReproducibleSums sums_;  // of the offsets, and then of their squares
  std::vector<double> least_;
  std::vector<double> most_;
};

}  // namespace infogeo
