#pragma once

// The one reader of tables: for corpora, arrays, labels and parameters.

#include <functional>
#include <vector>

#include "engine/io/table/options.hpp"
#include "engine/io/table/row.hpp"
#include "engine/io/text/line_reader.hpp"

namespace infogeo {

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
