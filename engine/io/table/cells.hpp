#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/io/table/cell.hpp"
#include "engine/io/table/scanner.hpp"

namespace infogeo {

/// A whole table in memory, without its titles, comments, blank lines and the empty rows at its end.
class Cells {
 public:
  /// With `ids_may_start_with_hash`, a comment that could be a row is refused.
  Cells(const std::string& path, const TableChoices& choices, TableContent content,
        bool ids_may_start_with_hash = true);
  Cells(const Source& table, TableContent content, bool ids_may_start_with_hash)
      : Cells(table.path(), table_choices(table), std::move(content), ids_may_start_with_hash) {}

  const std::string& name() const { return name_; }
  DecimalMarks decimal_marks() const { return {separator_, thousands_}; }
  /// The last comment before the first row, where numpy.savetxt puts headings.
  const TableRow& last_comment() const { return last_comment_; }

  Index rows() const { return std::ssize(lines_); }
  Index size(Index row) const { return row_starts_[row + 1] - row_starts_[row]; }
  /// The size without separators at the end.
  Index used(Index row) const;
  Index line(Index row) const { return lines_[row]; }
  /// Empty beyond the row's end.
  std::string_view at(Index row, Index column) const {
    if (column >= size(row)) return {};
    const Index place = row_starts_[row] + column;
    return std::string_view(text_).substr(bounds_[place], bounds_[place + 1] - bounds_[place]);
  }
  bool is_quoted(Index row, Index column) const {
    return column < size(row) && quoted_[row_starts_[row] + column];
  }

  [[noreturn]] void fail(Index row, const std::string& message) const;

 private:
  void add(const TableRow& row);

  std::string name_;
  char separator_ = 0;
  char thousands_;
  TableRow last_comment_;
  std::string text_;
  std::vector<Index> bounds_{0};  // of the cells in `text_`
  std::vector<bool> quoted_;
  std::vector<Index> row_starts_{0};  // places in `bounds_`
  std::vector<Index> lines_;
};

}  // namespace infogeo
