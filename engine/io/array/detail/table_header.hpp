#pragma once

#include "engine/io/array/cells.hpp"
#include "engine/io/array/detail/stored_array.hpp"

namespace infogeo::arrays {

/// Which of a table's cells are values, and which name them.
struct TableFrame {
  Index width = 0;
  Index first_row = 0;
  Index first_column = 0;             // those before it name or number the rows
  std::vector<std::string> headings;  // one a column, or none
};

/// Throws if rows differ in length, or if the table could be read in two ways.
TableFrame find_frame(const Cells& cells, const ArrayRequest& request);

/// Whether a column is `start`, `start` + 1 and so on, from `first_row` down.
bool column_counts(const Cells& cells, Index column, Index first_row, Index start);

}  // namespace infogeo::arrays
