#pragma once

// For work that needs all of an array at once, on the host.

#include "engine/data/items.hpp"
#include "engine/maths/linear_algebra.hpp"

namespace infogeo {

/// The items in a range, a row each.
Matrix read_rows(const Items& items, Range range);

/// The items that are finite, a row each.
struct WholeArray {
  /// Throws at any other, unless the settings skip it. Collective.
  WholeArray(const Items& items, const ArraySettings& settings, const Ranks& ranks);

  Matrix rows;
  std::vector<Index> places;
  std::vector<BadItem> bad;
};

std::vector<Index> places_without(const std::vector<BadItem>& bad, Index items);
/// All the items by rows: these at their places, and NaN elsewhere.
Vector with_gaps(const Matrix& rows, const std::vector<Index>& places, Index items);
inline Matrix centred(const Matrix& rows) { return rows.rowwise() - rows.colwise().mean(); }

}  // namespace infogeo
