#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/core/view.hpp"

namespace infogeo::arrays {

/// A text table cut into cells, without its comments, blank lines and trailing separators.
class Cells {
 public:
  /// With `phrases`, blanks between words do not separate them. Nor do they under a lone heading that is
  /// `wanted`.
  Cells(const std::string& path, bool phrases, std::string_view wanted);

  const std::string& name() const { return name_; }
  /// A blank stands for any run of blanks, and 0 for a single column.
  char separator() const { return separator_; }
  /// The last comment before the first row, where numpy.savetxt puts headings.
  const std::vector<std::string>& commented_headings() const { return commented_headings_; }

  Index rows() const { return std::ssize(lines_); }
  Index width(Index row) const { return row_starts_[row + 1] - row_starts_[row]; }
  Index line(Index row) const { return lines_[row]; }
  std::string_view at(Index row, Index column) const { return cell(row_starts_[row] + column); }
  bool is_quoted(Index row, Index column) const { return quoted_[row_starts_[row] + column]; }

  [[noreturn]] void fail(Index row, const std::string& message) const;

 private:
  std::string_view cell(Index place) const {
    return std::string_view(text_).substr(bounds_[place], bounds_[place + 1] - bounds_[place]);
  }
  void add_row(std::string_view record, Index line);
  void take_quoted(std::string_view& record);
  void keep_rows(Index count);

  std::string name_;
  char separator_ = 0;
  std::vector<std::string> commented_headings_;
  std::string text_;
  std::vector<Index> bounds_{0};  // of the cells in `text_`
  std::vector<bool> quoted_;
  std::vector<Index> row_starts_{0};  // places in `bounds_`
  std::vector<Index> lines_;
};

/// Also in the spellings of spreadsheets, R and Fortran: +1, 1,5, 1.5D3, NA, TRUE.
std::optional<double> cell_number(std::string_view text);
/// 1,234 is a thousand times larger in some countries than in others.
bool could_be_thousands(std::string_view text);
std::string lower_case(std::string_view text);

}  // namespace infogeo::arrays
