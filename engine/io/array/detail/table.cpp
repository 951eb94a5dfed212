// A CSV, TSV or blank-separated table as an array. It is read whole.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/io/array/detail/result_formats.hpp"
#include "engine/io/array/detail/table_header.hpp"
#include "engine/io/text/line_reader.hpp"
#include "engine/io/text/numbers.hpp"
#include "kernels/core/error.hpp"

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

class Table {
 public:
  explicit Table(const ArrayRequest& request)
      : cells_(request.path, request.labels && request.member.empty(), request.labels ? request.member : ""),
        frame_(find_frame(cells_, request)),
        first_(frame_.first_column),
        last_(frame_.width),
        is_ours_(first_ > 0 && frame_.first_row == 1 &&
                 (frame_.headings[0] == "item" || frame_.headings[0] == "document")) {
    info_.name = request.member.empty() ? cells_.name() : cells_.name() + ":" + request.member;
    const Shape row_shape = select(request);
    info_.shape = {cells_.rows() - frame_.first_row};
    info_.shape.insert(info_.shape.end(), row_shape.begin(), row_shape.end());
    for (Index column = 0; column < frame_.first_column; ++column) {
      if (frame_.first_row == 1 && frame_.headings[column] != "id" && column_counts(cells_, column, 1, 0))
        continue;
      info_.ids.clear();
      for (Index row = frame_.first_row; row < cells_.rows(); ++row)
        info_.ids.emplace_back(text(row, column));
    }
    for (Index column = 0; request.names_an_item && column < frame_.width; ++column) {
      std::vector<std::string> names;
      for (Index row = frame_.first_row; row < cells_.rows(); ++row) names.emplace_back(text(row, column));
      if (std::ranges::count(columns_, column) > 0 || !std::ranges::all_of(names, request.names_an_item))
        continue;
      info_.ids = std::move(names);
      break;
    }
  }

  ArrayPointer numbers() {
    std::vector<double> values;
    values.reserve(product(info_.shape));
    std::optional<std::pair<Index, Index>> comma;
    bool point = false;
    bool comma_is_decimal = cells_.separator() == ';';
    for_each_cell([&](Index row, Index column, std::string_view cell) {
      const std::optional<double> value = cell_number(cell);
      if (!value) refuse_cell(row, column);
      values.push_back(*value);
      point = point || cell.find('.') != std::string_view::npos;
      if (cell.find(',') == std::string_view::npos) return;
      if (!comma) comma = {row, column};
      comma_is_decimal = comma_is_decimal || !could_be_thousands(cell);
    });
    if (comma && (point || !comma_is_decimal)) {
      fail(comma->first, comma->second,
           "where the comma could mark decimals or thousands\nWrite decimal points, and no marks for "
           "thousands.");
    }
    return holding(std::move(values));
  }

  ArrayPointer labels() {
    std::vector<std::string> texts;
    std::vector<std::int64_t> integers;
    bool all_numbers = true;
    for_each_cell([&](Index row, Index column, std::string_view cell) {
      texts.emplace_back(text(row, column));
      const bool padded =
          cell.size() > 1 && cell[0] == '0' && cell[1] >= '0' && cell[1] <= '9';  // 01 is a name
      all_numbers = all_numbers && cell_number(cell) && !padded;
      if (const auto whole = parse_whole_number(cell)) integers.push_back(*whole);
    });
    if (!all_numbers) {
      ArrayPointer array = array_of_texts(info_.name, info_.shape, std::move(texts));
      array->ids = std::move(info_.ids);
      return array;
    }
    if (integers.size() < texts.size()) return numbers();
    info_.type.kind = NumberType::integer;
    return holding(std::move(integers));
  }

 private:
  /// Fills `columns_`, and returns the shape of a row.
  Shape select(const ArrayRequest& request) {
    const ArrayForm& form = request.form;
    const bool by_name = request.member.empty() && !form.columns.empty() && frame_.first_row == 1;
    Shape shape;
    if (by_name) {
      for (const std::string& heading : form.columns) columns_.push_back(place_of(heading, request));
    } else if (!request.member.empty()) {
      columns_ = {place_of(request.member, request)};
    } else {
      shape = choose_columns(request);
      for (Index column = first_; column < last_; ++column) columns_.push_back(column);
      for (const std::string& name : form.left_out) {
        if (std::erase(columns_, place_of(name, request)) > 0) shape = {std::ssize(columns_)};
      }
    }
    info_.is_rearranged = !std::ranges::is_sorted(columns_);
    if (by_name) shape = {std::ssize(columns_)};
    for (const Index column : columns_) {
      if (frame_.first_row == 1) info_.headings.push_back(frame_.headings[column]);
    }
    return shape;
  }

  Index place_of(const std::string& name, const ArrayRequest& request) const {
    std::vector<Member> members;
    for (const std::string& heading : frame_.headings) {
      if (!heading.empty()) members.push_back({heading, ""});
    }
    if (members.empty()) {
      throw InputError(fmt::format(
          "{} has no header, so no column '{}'\nPut a line of names above the values.", cells_.name(), name));
    }
    choose_member({request.path, name}, members, "column");
    if (std::ranges::count(frame_.headings, name) > 1) {
      cells_.fail(0, fmt::format("several columns are called '{}'\nRename all but one.", name));
    }
    return std::ranges::find(frame_.headings, name) - frame_.headings.begin();
  }

  Shape choose_columns(const ArrayRequest& request) {
    if (frame_.headings.empty()) return {last_ - first_};
    for (const char* extra : {"status", "label", "title"}) {
      if (is_ours_ && last_ - first_ > 1 && frame_.headings[last_ - 1] == extra &&
          (extra[0] == 's' || frame_.headings[first_] == "topic_0"))
        --last_;
    }
    const std::span headings = std::span(frame_.headings).subspan(first_, last_ - first_);
    if (const std::optional<Shape> shape = shape_of_headings(headings)) {
      const bool whole = product(*shape) == last_ - first_;
      const bool result = is_ours_ && headings[0].starts_with("result");  // other parts may follow it
      if (result || (whole && (is_ours_ || request.form.item_rank > 1) && shape->size() > 1)) {
        last_ = first_ + product(*shape);
        info_.is_result = result;
        return *shape;
      }
    }
    if (request.labels && headings.size() > 1 && cells_.rows() > frame_.first_row + 1) {
      throw InputError(fmt::format("{0} has {1} columns\nName the one with the labels, as in {0}:{2}.",
                                   cells_.name(), headings.size(),
                                   headings[headings.size() - (headings.back() == "id" ? 2 : 1)]));
    }
    constexpr Index convincing_rows = 5;
    if (first_ == 0 && last_ > 1 && frame_.first_row == 1 && first_column_is_in_doubt(request) &&
        cells_.rows() > convincing_rows &&
        (column_counts(cells_, 0, 1, 0) || column_counts(cells_, 0, 1, 1))) {
      cells_.fail(0, fmt::format("the column '{}' counts the rows, so it could be values or row numbers\n"
                                 "If it numbers the rows, call it 'id'. If it is values, remove the header.",
                                 headings[0]));
    }
    return {last_ - first_};
  }

  /// A matrix's shape settles the matter, and headings that count are all alike.
  bool first_column_is_in_doubt(const ArrayRequest& request) const {
    return !request.form.square && !cell_number(frame_.headings[0]) &&
           std::ranges::count(request.form.left_out, frame_.headings[0]) == 0;
  }

  /// Without the mark by which csv_field keeps a spreadsheet from running it.
  std::string_view text(Index row, Index column) const {
    const std::string_view cell = cells_.at(row, column);
    return is_ours_ && cell.starts_with('\'') && cell.find_first_of("=+-@\t\r") == 1 ? cell.substr(1) : cell;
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

  [[noreturn]] void fail(Index row, Index column, std::string_view rest) const {
    cells_.fail(row,
                fmt::format("column {} holds '{}', {}", column + 1, excerpt(cells_.at(row, column)), rest));
  }

  [[noreturn]] void refuse_cell(Index row, Index column) const {
    if (cells_.at(row, column).empty()) {
      cells_.fail(row,
                  fmt::format("column {} is empty\nFill it in, with nan for a missing value.", column + 1));
    }
    fail(row, column,
         row == 0
             ? "which is not a number\nIf this line is a header, give every column a name that is not a "
               "number."
             : "which is not a number\nOnly the header and the first column, headed 'id', may hold text.");
  }

  Cells cells_;
  TableFrame frame_;
  Index first_;  // the columns that hold values
  Index last_;
  std::vector<Index> columns_;  // those that are read
  bool is_ours_;
  ArrayInfo info_;
};

}  // namespace

ArrayPointer open_table(const ArrayRequest& request) {
  Table table(request);
  if (request.labels) return table.labels();
  return table.numbers();
}

}  // namespace infogeo::arrays
