#pragma once

#include <array>
#include <span>
#include <vector>

#include "kernels/core/view.hpp"

namespace infogeo::geometry {

/// A point's hashes in one table. A quantised hash is a word; a sign is one of a word's top bits.
using HashCode = std::array<std::uint16_t, 16>;

/// A chart x has the hashes floor((v . x + b) / w), or the signs of v . x, for each table's directions v.
struct HashFunctions {
  static constexpr int words = std::tuple_size_v<HashCode>;

  bool are_signs = false;
  Index tables = 0;
  std::vector<double> directions;  // (tables, per_table, the chart's size)
  std::vector<double> offsets;     // (tables, per_table)
  double width = 1;

  /// For charts that are no longer than `radius`.
  static HashFunctions draw(bool are_signs, Index tables, Index chart_size, double radius, Index seed);

  int per_table() const { return are_signs ? 4 * words : words; }

  template <class Real>
  HashCode code_of(Index table, const Real* projections) const;

  /// A code's bits are its levels: the top bit of each word, then the second of each, and so on. At each, a
  /// projection is compared with a threshold.
  int projection_at(int level) const { return level % per_table(); }
  double threshold_at(Index table, int level, const HashCode& code) const;
};

}  // namespace infogeo::geometry
