#pragma once

// What one cell means.

#include <fmt/format.h>

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "kernels/core/error.hpp"
#include "kernels/core/view.hpp"

namespace infogeo {

/// Also in the spellings of spreadsheets, R and Fortran: +1, 1,5, 1.5D3, 0.1+105, NA, TRUE.
std::optional<double> cell_number(std::string_view text);
/// Empty, or what R, pandas, Excel and databases write for a value that is missing.
bool is_missing(std::string_view text);
/// Neither a number nor a mistyped or missing one.
bool is_word(std::string_view text);

/// The text without marks for thousands, if it is a number that has them: 1.234,5 for the mark '.'.
std::string without_thousands(std::string_view text, char mark);

/// Sees a table's numbers, since 1,234 is a thousand times larger in some countries than in others.
class DecimalMarks {
 public:
  /// `thousands` is the mark that is known to be no decimal one, or 0.
  DecimalMarks(char separator, char thousands);

  void see(std::string_view number, Index row);
  /// The first row with a mark that could be for either decimals or thousands.
  std::optional<Index> row_in_doubt() const;
  static inline const std::string doubt = fmt::format(
      "a comma or point here could mark decimals or thousands\nGive {} point or {} comma, and use only that "
      "mark for decimals.",
      key("decimal"), key("decimal"));

 private:
  struct Mark {
    bool is_decimal;
    std::optional<Index> first_row;
  };

  Mark point_;
  Mark comma_;
  char thousands_;
};

/// Finds columns by name. Letter case counts only where it tells them apart.
class Headings {
 public:
  /// `table` is for messages.
  Headings(std::string table, std::vector<std::string> names);

  /// Throws if several have the name.
  std::optional<Index> find(const std::string& name) const;
  Index require(const std::string& name) const;
  /// A column that a flag names: by its heading, or else by its number from 1.
  Index chosen(const std::string& name) const;
  /// The first few, quoted.
  std::string listed() const;

 private:
  std::string table_;
  std::vector<std::string> names_;
  std::unordered_multimap<std::string, Index> places_;  // by folded name
};

/// A heading in the form in which two are compared.
std::string folded(std::string_view heading);

}  // namespace infogeo
