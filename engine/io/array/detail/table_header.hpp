#pragma once

// Tells a table's header and row names from its values. docs/tables.md gives the rules.

#include "engine/io/array/detail/stored_array.hpp"
#include "engine/io/table/cells.hpp"

namespace infogeo::arrays {

struct TableFrame {
  Index width = 0;
  Index first_row = 0;                // 1 below a header
  std::vector<std::string> headings;  // one a column, and all empty if there are none
};

/// Throws if rows differ in length, or if the first could be either a header or values.
TableFrame find_frame(const Cells& cells, const ArrayRequest& request);

/// The `candidates` that name or number the rows, with the one that best names them last. If the others
/// are to be the values, `must_be_sure` leaves one, and throws at a column that could be either.
std::vector<Index> find_id_columns(const Cells& cells, const TableFrame& frame, const ArrayRequest& request,
                                   const std::vector<Index>& candidates, bool must_be_sure);

/// Whether a column is `start`, `start` + 1 and so on, from `first_row` down.
bool column_counts(const Cells& cells, Index column, Index first_row, Index start);

inline bool all_between(Index first, Index last, const auto& holds) {
  for (Index k = first; k < last; ++k) {
    if (!holds(k)) return false;
  }
  return true;
}

/// Whether `rows` by `width` values are one square matrix, or a flattened one in each row.
bool could_be_matrices(Index rows, Index width);
/// Whether ids or row numbers usually have this heading.
bool is_usual_for_ids(std::string_view heading);

}  // namespace infogeo::arrays
