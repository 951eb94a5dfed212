#pragma once

// The one reader of tables: for corpora, arrays, labels and parameters.

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/io/table/options.hpp"
#include "engine/io/text/line_reader.hpp"
#include "kernels/core/view.hpp"

namespace infogeo {

/// A row's cells, without their quotes and the blanks around them.
struct TableRow {
  std::string text;
  std::vector<std::uint32_t> ends;
  std::vector<bool> is_quoted;
  Index line = 0;
  bool is_comment = false;

  Index size() const { return std::ssize(ends); }
  /// Empty beyond the row's end.
  std::string_view operator[](Index column) const {
    if (column >= size()) return {};
    const std::uint32_t start = column == 0 ? 0 : ends[column - 1];
    return std::string_view(text).substr(start, ends[column] - start);
  }
  /// How many cells are not empty.
  Index filled() const;
  /// The size without separators at the end.
  Index used() const;
  /// A line with nothing on it, not even a separator.
  bool is_blank() const { return size() == 1 && used() == 0; }
  bool has_cells_of(const TableRow& other) const { return text == other.text && ends == other.ends; }
};

/// Cuts lines into cells, as RFC 4180 has it. A quoted cell may run over several lines.
class RowCutter {
 public:
  /// A blank separator stands for any run of blanks, and 0 for a single column.
  RowCutter(char separator, bool heeds_quotes) : separator_(separator), heeds_quotes_(heeds_quotes) {}

  /// Returns whether the line ends the row.
  bool take(std::string_view line, TableRow& row);
  /// A comment is cut from its text on, and ends with its line.
  void take_comment(std::string_view line, TableRow& row);

  bool is_inside_quotes() const { return inside_; }
  /// Whether a quoted cell of several lines has ended as no program writes one.
  bool has_stray_quote() const { return has_stray_quote_; }

 private:
  bool take_quoted(std::string_view& line, TableRow& row);

  char separator_;
  bool heeds_quotes_;
  bool inside_ = false;
  bool has_stray_quote_ = false;
};

/// What a reader expects of its table.
struct TableContent {
  enum Kind {
    numbers,
    labels,  // phrases, whose blanks do not separate them
    prose,   // which has no comments either
  };

  Kind kind = numbers;
  /// Whether the reader looks for a column of this name, which then shows where the header is.
  std::function<bool(std::string_view)> is_wanted = [](std::string_view) { return false; };
  bool heeds_quotes = true;
};

/// The first rows that are not blank or comments, as one separator cuts them.
struct TableSample {
  char separator = 0;
  std::vector<TableRow> rows;

  /// Whether a row could be a header: its cells are short and no numbers, and none comes again below.
  bool could_be_header(std::size_t row) const;
};

/// Finds a table's separator and the titles above it, and then gives its rows in turn.
class TableScanner {
 public:
  TableScanner(LineReader& lines, const TableChoices& choices, TableContent content);

  /// From the first row below any titles.
  const TableSample& sample() const { return sample_; }
  /// Blank lines below the first row come too, and comments anywhere.
  bool next(TableRow& row);

 private:
  LineReader& lines_;
  TableContent content_;
  TableSample sample_;
  RowCutter cutter_;
  Index first_line_;
};

}  // namespace infogeo
