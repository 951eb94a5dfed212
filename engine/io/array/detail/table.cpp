// A CSV, TSV or blank-separated table as an array. It is read whole.

#include <algorithm>
#include <array>
#include <cmath>
#include <unordered_set>

#include "engine/io/array/detail/result_formats.hpp"
#include "engine/io/array/detail/table_header.hpp"
#include "engine/io/errors.hpp"
#include "engine/io/table/cell.hpp"
#include "engine/io/table/printed_digits.hpp"
#include "engine/io/text/numbers.hpp"

namespace infogeo::arrays {
namespace {

/// The shape that headings such as x_0_0, x_0_1, ... spell out, from the first one on.
std::optional<Shape> shape_of_headings(std::span<const std::string> headings) {
  std::string_view stem = headings[0];
  Shape shape;
  for (; stem.ends_with("_0"); stem.remove_suffix(2)) shape.push_back(1);
  if (shape.empty()) return stem == "result" ? std::optional(shape) : std::nullopt;
  const std::string prefix = std::string(stem) + "_";
  const auto end = std::ranges::find_if(
      headings, [&](const std::string& heading) { return !heading.starts_with(prefix); });
  std::string_view indices = std::string_view(*(end - 1)).substr(stem.size());
  for (Index& extent : shape) {
    if (indices.empty()) return std::nullopt;
    const std::size_t next = std::min(indices.find('_', 1), indices.size());
    extent = Index{parse_number<std::uint32_t>(indices.substr(1, next - 1)).value_or(0)} + 1;
    indices.remove_prefix(next);
  }
  double count = 1;
  for (const Index extent : shape) count *= static_cast<double>(extent);
  const bool whole =
      count == static_cast<double>(end - headings.begin()) &&
      std::ranges::equal(numbered_headings(std::string(stem), shape), std::span(headings.begin(), end));
  return whole ? std::optional(shape) : std::nullopt;
}

TableContent content_of(const ArrayRequest& request) {
  std::unordered_set<std::string> wanted = {folded(request.member), folded(request.table.id_column)};
  for (const auto* names :
       {&request.form.columns, &request.form.left_out, &request.table.columns, &request.table.without})
    std::ranges::transform(*names, std::inserter(wanted, wanted.end()), folded);
  return {request.labels ? TableContent::labels : TableContent::numbers,
          [wanted = std::move(wanted)](std::string_view cell) {
            return is_word(cell) && wanted.contains(folded(cell));
          }};
}

class Table {
 public:
  explicit Table(const ArrayRequest& request)
      : request_(request),
        cells_(request.path, request.table, content_of(request)),
        frame_(find_frame(cells_, request)),
        headings_(cells_.name(), frame_.headings),
        is_ours_(frame_.first_row == 1 && frame_.width > 1 &&
                 (frame_.headings[0] == "item" || frame_.headings[0] == "document") &&
                 column_counts(cells_, 0, 1, 0)) {
    info_.name = request.member.empty() ? cells_.name() : cells_.name() + ":" + request.member;
    info_.is_table = true;
    info_.is_our_table = is_ours_;
    const Shape row_shape = select();
    info_.shape = {cells_.rows() - frame_.first_row};
    info_.shape.insert(info_.shape.end(), row_shape.begin(), row_shape.end());
    info_.is_rearranged = !std::ranges::is_sorted(columns_);
    for (const Index column : columns_) {
      if (frame_.first_row == 1) info_.headings.push_back(frame_.headings[column]);
    }
    for (Index column = 0; request.names_an_item && column < frame_.width; ++column) {
      std::vector<std::string> names = column_texts(column);
      if (std::ranges::count(columns_, column) > 0 || !std::ranges::all_of(names, request.names_an_item))
        continue;
      info_.rows.ids = std::move(names);
      break;
    }
  }

  ArrayPointer numbers() {
    std::vector<double> values;
    values.reserve(product(info_.shape));
    DecimalMarks marks = cells_.decimal_marks();
    PrintedDigits digits;
    for_each_cell([&](Index row, Index column, std::string_view cell) {
      std::optional<double> value = cell_number(cell);
      if (request_.labels && is_missing(cell)) value = NAN;
      if (!value) refuse_cell(row, column);
      values.push_back(*value);
      marks.see(cell, row);
      digits.see(cell, *value);
    });
    if (const std::optional<Index> row = marks.row_in_doubt()) cells_.fail(*row, DecimalMarks::doubt);
    info_.rounding = digits.rounding();
    return holding(std::move(values));
  }

  ArrayPointer labels() {
    std::vector<std::string> texts;
    std::vector<std::int64_t> integers;
    bool all_numbers = true;
    for_each_cell([&](Index row, Index column, std::string_view cell) {
      const bool is_gap = is_missing(cell) && (cell.empty() || !cells_.is_quoted(row, column));
      texts.emplace_back(is_gap ? "" : text(row, column));
      const bool padded =
          cell.size() > 1 && cell[0] == '0' && cell[1] >= '0' && cell[1] <= '9';  // 01 is a name
      all_numbers = all_numbers && (is_gap || (cell_number(cell) && !is_missing(cell) && !padded));
      if (const auto whole = parse_whole_number(cell)) integers.push_back(*whole);
    });
    if (!all_numbers) {
      ArrayPointer array = array_of_texts(info_.name, info_.shape, std::move(texts));
      array->rows = std::move(info_.rows);
      array->is_table = true;
      return array;
    }
    if (integers.size() < texts.size()) return numbers();
    info_.type.kind = NumberType::integer;
    return holding(std::move(integers));
  }

 private:
  /// Fills `columns_` and the rows' names, and returns the shape of a row.
  Shape select() {
    const TableChoices& choices = request_.table;
    if (!request_.member.empty()) {
      columns_ = {choices.has_header == false ? headings_.chosen(request_.member)
                                              : headings_.require(request_.member)};
    } else if (!choices.columns.empty()) {
      for (const std::string& name : choices.columns) columns_.push_back(headings_.chosen(name));
    } else if (frame_.first_row == 1) {
      for (const std::string& name : request_.form.columns) columns_.push_back(known_column(name));
    }
    std::vector<bool> is_taken(frame_.width);
    for (const Index column : columns_) is_taken[column] = true;
    std::vector<Index> left_out;
    for (const std::string& name : choices.without) {
      if (!may_lack(name)) is_taken[left_out.emplace_back(headings_.chosen(name))] = true;
    }
    for (const std::string& name : request_.form.left_out) is_taken[headings_.chosen(name)] = true;
    std::vector<Index> others;
    for (Index column = 0; column < frame_.width; ++column) {
      if (!is_taken[column]) others.push_back(column);
    }
    for (const Index column : name_rows(others)) std::erase(others, column);
    if (!columns_.empty() && !others.empty()) keep_spare_ids(others[0]);
    if (!left_out.empty() && !choices.without_is_own) keep_spare_ids(std::ranges::min(left_out));
    if (!columns_.empty()) return request_.member.empty() ? Shape{std::ssize(columns_)} : Shape{};
    columns_ = std::move(others);
    if (columns_.empty()) cells_.fail(0, "no column of values is left");
    return shape_of_a_row();
  }

  bool may_lack(const std::string& name) const {
    return request_.table.follows_another && frame_.first_row == 1 && !headings_.find(name) &&
           !parse_number<Index>(name);
  }

  /// Choosing the values must not lose the ids.
  void keep_spare_ids(Index column) {
    if (!info_.rows.ids.empty() || frame_.first_row == 0 || request_.table.id_column == "none") return;
    std::vector<std::string> ids = column_texts(column);
    if (std::unordered_set<std::string_view>(ids.begin(), ids.end()).size() < ids.size()) return;
    info_.rows = {.source = info_.name,
                  .ids = std::move(ids),
                  .are_spare = true,
                  .heading = folded(frame_.headings[column])};
  }

  Index known_column(const std::string& name) const {
    if (const std::optional<Index> column = headings_.find(name)) return *column;
    throw input_error(
        "{} has no column '{}'\nIt has {}. If the headings have changed, list the columns in their old order "
        "with {}.",
        cells_.name(), excerpt(name), headings_.listed(), key("columns"));
  }

  /// Returns the columns that are no values.
  std::vector<Index> name_rows(const std::vector<Index>& candidates) {
    const TableChoices& choices = request_.table;
    const std::string& given = choices.id_column;
    const bool is_given =
        !given.empty() && given != "none" && !is_ours_ && !may_lack(given) &&
        (!choices.id_column_may_be_absent || headings_.find(given) || parse_number<Index>(given));
    // A table of labels keeps its row numbers, though that of the items has none.
    const bool has_none = given == "none" && !choices.id_column_may_be_absent && !is_ours_;
    std::vector<Index> found =
        find_id_columns(cells_, frame_, request_, candidates, columns_.empty() && !is_given && !has_none);
    if (is_given || has_none) std::erase_if(found, [&](Index column) { return !is_unnamed(column); });
    if (is_given && (frame_.width > 1 || !choices.id_column_may_be_absent))
      found.push_back(headings_.chosen(given));
    if (found.empty() || has_none) return found;

    const Index column = found.back();
    const bool is_declared = is_given || folded(frame_.headings[column]) == "id";
    info_.rows = {
        .source = info_.name,
        .ids = column_texts(column),
        .are_declared = is_declared,
        .are_positions = !is_declared && frame_.first_row == 1 && column_counts(cells_, column, 1, 0),
        .heading = folded(frame_.headings[column])};
    for (const Index row : {frame_.first_row, cells_.rows() - 1}) {
      if (cells_.rows() > frame_.first_row + 2 && is_total(row, column))
        cells_.fail(row,
                    "this row seems to add up the others\nRemove it, or put quotes around its name if it is "
                    "an item.");
    }
    return found;
  }

  /// By its name, or in any language by its values.
  bool is_total(Index row, Index ids) const {
    if (cells_.is_quoted(row, ids) || !is_word(cells_.at(row, ids))) return false;
    constexpr std::array names = {"total", "totals", "grand total"};
    const std::string_view name = cells_.at(row, ids);
    if (std::ranges::count(names, folded(name)) > 0 || name == "Sum" || name == "All") return true;
    const auto is_sum = [&](Index column) {
      double others = 0;
      Index terms = 0;
      for (Index k = frame_.first_row; k < cells_.rows(); ++k) {
        const double term = k == row ? 0 : cell_number(cells_.at(k, column)).value_or(NAN);
        others += term;
        terms += term != 0 ? 1 : 0;
      }
      return terms > 1 &&
             std::abs(others - cell_number(cells_.at(row, column)).value_or(NAN)) < 1e-6 * std::abs(others);
    };
    // A few small numbers add up by chance.
    return (cells_.rows() - frame_.first_row - 1) * (frame_.width - ids - 1) > 5 &&
           all_between(ids + 1, frame_.width, is_sum);
  }

  /// Row numbers, as pandas and R write them.
  bool is_unnamed(Index column) const {
    const std::string& heading = frame_.headings[column];
    return frame_.first_row == 1 && (heading.empty() || heading.starts_with("Unnamed: 0"));
  }

  Shape shape_of_a_row() {
    std::vector<std::string> names;
    for (const Index column : columns_) names.push_back(frame_.headings[column]);
    const auto keep = [&](Index count) {
      columns_.resize(count);
      names.resize(count);
    };
    for (const char* extra : {"status", "label", "title"}) {
      if (is_ours_ && names.size() > 1 && names.back() == extra && (extra[0] == 's' || names[0] == "topic_0"))
        keep(std::ssize(names) - 1);
    }
    if (const std::optional<Shape> shape = shape_of_headings(names)) {
      const bool whole = product(*shape) == std::ssize(names);
      const bool result = is_ours_ && names[0].starts_with("result");  // other parts may follow it
      if (result || (whole && (is_ours_ || request_.form.item_rank > 1) && shape->size() > 1)) {
        keep(product(*shape));
        info_.is_result = result;
        if (result) info_.item_axes = std::ssize(*shape);
        return *shape;
      }
    }
    if (request_.labels && names.size() > 1 && cells_.rows() > frame_.first_row + 1) {
      throw input_error(
          "{0} has {1} columns\nName the one with the labels, as in {0}:{2}. If it is one column, give {3} "
          "{0}=none.",
          cells_.name(), names.size(),
          frame_.first_row == 1
              ? names.back()
              : fmt::format("{} with {}={}", columns_.back() + 1, key("no-header"), cells_.name()),
          key("separator"));
    }
    return {std::ssize(names)};
  }

  /// Without the mark by which csv_field keeps a spreadsheet from running it.
  std::string_view text(Index row, Index column) const {
    const std::string_view cell = cells_.at(row, column);
    return is_ours_ && cell.starts_with('\'') && cell.find_first_of("=+-@\t\r") == 1 ? cell.substr(1) : cell;
  }

  std::vector<std::string> column_texts(Index column) const {
    std::vector<std::string> texts;
    for (Index row = frame_.first_row; row < cells_.rows(); ++row) texts.emplace_back(text(row, column));
    return texts;
  }

  template <class Work>
  void for_each_cell(const Work& work) const {
    for (Index row = frame_.first_row; row < cells_.rows(); ++row) {
      for (const Index column : columns_) work(row, column, cells_.at(row, column));
    }
  }

  template <class T>
  ArrayPointer holding(std::vector<T> values) {
    const auto owner = std::make_shared<std::vector<T>>(std::move(values));
    return array_in_memory(std::move(info_), {owner, owner->data()});
  }

  [[noreturn]] void refuse_cell(Index row, Index column) const {
    const std::string_view cell = cells_.at(row, column);
    if (cell.empty())
      cells_.fail(row,
                  fmt::format("column {} is empty\nFill it in, with nan for a missing value.", column + 1));
    if (cell_number(without_thousands(cell, '.')) || cell_number(without_thousands(cell, ',')))
      cells_.fail(row, DecimalMarks::doubt);
    cells_.fail(row, fmt::format("column {} holds '{}', which is not a number\n{}", column + 1, excerpt(cell),
                                 row == 0 ? fmt::format("If this line is a header, give {}; if a title, {}.",
                                                        key("header"), key("skip-lines"))
                                          : fmt::format("If the column is no values, name it with {} or {}.",
                                                        key("id-column"), key("without"))));
  }

  const ArrayRequest& request_;
  Cells cells_;
  TableFrame frame_;
  Headings headings_;
  bool is_ours_;
  std::vector<Index> columns_;  // those that are read
  ArrayInfo info_;
};

}  // namespace

ArrayPointer open_table(const ArrayRequest& request) {
  Table table(request);
  if (request.labels) return table.labels();
  return table.numbers();
}

}  // namespace infogeo::arrays
