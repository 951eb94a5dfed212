#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/io/source.hpp"

namespace infogeo {

/// What a user says about one table. What is not said must be plain from the table itself.
struct TableChoices {
  std::string encoding = "utf-8";
  std::optional<bool> has_header;
  std::optional<char> separator;  // a blank for any run of blanks, and 0 for a single column
  std::optional<Index> skipped_lines;
  char thousands = 0;     // the mark that --decimal leaves for them
  std::string id_column;  // a column, "none", or empty
  bool id_column_may_be_absent = false;
  bool follows_another = false;  // a test table need not have what is left out of the training table
  std::vector<std::string> columns;
  std::vector<std::string> without;
  bool without_is_own = false;  // as --without FILE=A gives it
};

/// The table flags of a command. Each holds its values in lines, and FILE=VALUE is for that file alone.
struct TableOptions {
  std::string encoding = "utf-8";
  std::string header;  // "true", "false" or a file
  std::string no_header = "false";
  std::string separator;
  std::string skip_lines;
  std::string decimal;
  std::string id_column;
  std::string columns;
  std::string without;
  mutable std::string first_table;  // of items

  /// Columns that are named without a file are those of the tables of `items`, not of labels or weights.
  TableChoices for_file(const std::string& path, bool holds_items = true) const;
};

/// What the options that a source carries say about it. They note the first table of items.
TableChoices table_choices(const Source& file, bool holds_items = true);

/// The names in "a, b".
std::vector<std::string> listed_names(std::string_view list);

}  // namespace infogeo
