// Which columns of a table name its rows.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <unordered_set>

#include "engine/io/array/detail/table_header.hpp"
#include "engine/io/table/cell.hpp"
#include "engine/io/text/numbers.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::arrays {
namespace {

struct ColumnRole {
  bool is_ids = false;
  const char* doubt = nullptr;  // why it could be either
};

/// A column's heading, or else its place from 1, as a flag names it.
std::string flag_name(const TableFrame& frame, Index column) {
  return frame.headings[column].empty() ? std::to_string(column + 1) : excerpt(frame.headings[column]);
}

/// Whether this is a number as a spreadsheet formats it: $1.50, 10%, 1,200.50 or 12 kg.
bool is_formatted_number(std::string_view text) {
  const std::size_t first = text.find_first_of("0123456789");
  if (first == std::string_view::npos) return false;
  const std::size_t last = text.find_last_of("0123456789");
  const auto has_only = [](std::string_view part, std::string_view bytes) {
    return part.find_first_not_of(bytes) == std::string_view::npos;
  };
  const std::string_view unit = text.substr(last + 1);
  return has_only(text.substr(0, first), "+-( .$€£¥") &&
         has_only(text.substr(first, last - first), "0123456789.,' \u00A0\u202F") &&
         (has_only(unit, ")%$€£¥\u00A0") || (unit.starts_with(' ') && unit.size() < 6));
}

/// Under the heading "id", which an inner diameter or a drain current has too.
ColumnRole role_of_id(const Cells& cells, Index column) {
  const auto is_no_fraction = [&](Index row) {
    const double number = cell_number(cells.at(row, column)).value_or(0);
    return number == std::floor(number) || std::isnan(number);
  };
  return all_between(1, cells.rows(), is_no_fraction) ? ColumnRole{true} : ColumnRole{false, "has fractions"};
}

ColumnRole role_of(const Cells& cells, const TableFrame& frame, Index column, bool is_of_labels) {
  const auto all_cells = [&](const auto& holds) {
    return all_between(frame.first_row, cells.rows(),
                       [&](Index row) { return holds(cells.at(row, column)); });
  };
  const std::string& heading = frame.headings[column];
  const std::string name = folded(heading);
  if (frame.first_row == 1 && name == "id") return role_of_id(cells, column);
  if (frame.first_row == 1 && (name.empty() || name.starts_with("unnamed: 0"))) return {true};
  const Index rows = cells.rows() - frame.first_row;
  if (rows == 0) return {};
  std::unordered_set<std::string_view> seen;
  const bool is_distinct = all_cells([&](std::string_view text) { return seen.insert(text).second; });
  const bool counts =
      column_counts(cells, column, frame.first_row, 0) || column_counts(cells, column, frame.first_row, 1);
  const bool is_usual = !heading.empty() && is_usual_for_ids(heading);
  const bool are_rs =
      cells.is_quoted(frame.first_row, column) && !cells.is_quoted(frame.first_row, frame.width - 1);
  if (counts && (is_usual || are_rs || (frame.first_row == 1 && frame.width > 2 && frame.headings[1] == "0")))
    return {true};

  if (all_cells([](std::string_view text) { return !text.empty() && !cell_number(text); })) {
    // Any column of text could be the labels.
    if (is_of_labels && frame.first_row == 1) return {is_usual && is_distinct};
    if (!is_of_labels && !is_usual && all_cells(is_formatted_number))
      return {false, "holds formatted numbers"};
    if (is_distinct) return {true};
    return {false, is_of_labels ? nullptr : "holds text that repeats"};
  }
  if (is_of_labels) return {};
  if (counts && rows > 4) return {false, "counts the rows"};
  // A comment above the rows may be a sentence, such as "# sample points".
  if (frame.first_row == 0) return {};
  const bool ends_in_id = heading.ends_with("Id") || heading.ends_with("ID") || name.ends_with("_id") ||
                          name.ends_with(" id") || name.ends_with(".id");
  if ((is_usual || ends_in_id) && all_cells([](std::string_view text) { return parse_whole_number(text); }))
    return {false, "has the heading and the whole numbers of ids"};
  const bool rises = all_between(frame.first_row + 1, cells.rows(), [&](Index row) {
    return cell_number(cells.at(row - 1, column)) < cell_number(cells.at(row, column));
  });
  constexpr std::array times = {"date", "time", "datetime", "timestamp"};
  return {false, rises && std::ranges::count(times, name) > 0 ? "rises like a clock" : nullptr};
}

}  // namespace

bool is_usual_for_ids(std::string_view heading) {
  constexpr std::array usual = {"", "id", "index", "item", "document", "name", "sample", "subject"};
  const std::string name = folded(heading);
  return std::ranges::count(usual, name) > 0 || name.starts_with("unnamed: 0");
}

std::vector<Index> find_id_columns(const Cells& cells, const TableFrame& frame, const ArrayRequest& request,
                                   const std::vector<Index>& candidates, bool must_be_sure) {
  std::vector<Index> found;
  const bool is_of_labels = request.labels && request.member.empty();
  const Index rows = cells.rows() - frame.first_row;
  const Index kept = must_be_sure ? 1 : 0;
  for (const Index& column : candidates) {
    const Index left = std::ssize(candidates) - std::ssize(found);
    if (left <= kept || (is_of_labels && rows == 1 && left == request.form.items)) break;
    const bool leads = std::ssize(found) == &column - candidates.data();
    if (!leads && (frame.first_row == 0 || folded(frame.headings[column]) != "id")) continue;
    ColumnRole role = role_of(cells, frame, column, is_of_labels);
    if (role.doubt != nullptr && request.form.square && !request.form.batch_last &&
        could_be_matrices(rows, left) != could_be_matrices(rows, left - 1))
      role = {could_be_matrices(rows, left - 1)};
    if (role.doubt != nullptr && must_be_sure) {
      const std::string_view first = cells.at(frame.first_row, column);
      const std::string as_values = cell_number(first)
                                        ? fmt::format("If it is values, give {} none.", key("id-column"))
                                        : "If it is values, save them as plain numbers.";
      const bool is_category = !cell_number(first) && !is_formatted_number(first);
      cells.fail(
          0, fmt::format(
                 "the column '{0}' {1}, so it could be ids or {2}\nIf it names the rows, give {4} {0}. {3}",
                 flag_name(frame, column), role.doubt, is_category ? "a category" : "values",
                 is_category ? "To use it, give each of its values a column of 0 and 1." : as_values,
                 key("id-column")));
    }
    if (role.is_ids) found.push_back(column);
  }
  std::ranges::stable_partition(found, [&](Index column) { return folded(frame.headings[column]) != "id"; });
  return found;
}

}  // namespace infogeo::arrays
