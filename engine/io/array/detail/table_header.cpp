// Tells a table's header and row names from its values. docs/arrays.md gives the rules.

#include "engine/io/array/detail/table_header.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>
#include <unordered_set>

#include "engine/io/text/line_reader.hpp"
#include "engine/io/text/numbers.hpp"

namespace infogeo::arrays {
namespace {

bool all_between(Index first, Index last, const auto& holds) {
  return std::ranges::all_of(std::views::iota(first, std::max(first, last)), holds);
}

bool is_among(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, lower_case(text)) > 0;
}

bool heads_row_names(std::string_view heading) {
  return is_among(heading, {"", "id", "index", "item", "document", "name", "sample", "subject"}) ||
         heading.starts_with("Unnamed: 0");
}

/// Neither a number nor a mistyped one.
bool is_word(std::string_view text) {
  const std::size_t start = text.find_first_not_of("+-.($");
  return start != std::string_view::npos && (text[start] < '0' || text[start] > '9') && text[0] != '#' &&
         !cell_number(text);
}

bool first_row_counts(const Cells& cells, Index from, Index start) {
  return all_between(from, cells.width(0), [&](Index column) {
    return cells.at(0, column) == std::to_string(start + column - from);
  });
}

bool first_row_is_headings(const Cells& cells, Index from) {
  Index words = 0;
  for (Index column = from; column < cells.width(0); ++column) {
    const std::string_view text = cells.at(0, column);
    const bool alone_quoted = cells.is_quoted(0, column) && cells.rows() > 1 &&
                              !cells.is_quoted(1, cells.width(1) - 1) &&
                              text.find(',') == std::string_view::npos;
    if (!alone_quoted && cell_number(text)) return false;
    words += alone_quoted || is_word(text) ? 1 : 0;
  }
  return words > 0;
}

/// The first row is 0, 1, 2 and so on from column `from`, as pandas heads a frame made from an array.
bool counting_row_is_header(const Cells& cells, Index from, const ArrayRequest& request) {
  const Index rows = cells.rows();
  const Index width = cells.width(0) - from;
  const ArrayForm& form = request.form;
  if (rows == 1 || (form.items == rows && !form.batch_last)) return false;
  if (!request.member.empty() || (form.items == rows - 1 && !form.batch_last)) return true;
  const auto root = static_cast<Index>(std::sqrt(static_cast<double>(width)));
  if (form.square && !form.batch_last && root * root != width && (rows == width || rows == width + 1))
    return rows > width;

  // pandas writes every float with a point or an exponent, so there a row of bare integers is not values.
  bool bare_integer = false;
  bool whole_with_point = false;
  for (Index row = 1; row < rows; ++row) {
    for (Index column = from; column < cells.width(row); ++column) {
      bare_integer = bare_integer || parse_number<Index>(cells.at(row, column)).has_value();
      whole_with_point = whole_with_point || cells.at(row, column).ends_with(".0");
    }
  }
  if (!bare_integer && (width > 2 || (width == 2 && whole_with_point))) return true;
  cells.fail(0,
             "this row counts from 0, so it could be values or the header that pandas writes\n"
             "If it is a header, save with header=False. If it is values, put a line of names above it.");
}

/// Headings such as ticker numbers or wavelengths: distinct bare integers, above rows that have none.
bool first_row_is_unlike_the_rest(const Cells& cells, Index from) {
  constexpr Index convincing_rows = 5;
  std::unordered_set<std::string_view> seen;
  const auto is_bare = [&](Index row, Index column) {
    return parse_number<Index>(cells.at(row, column)).has_value();
  };
  const Index width = cells.width(0);
  return cells.rows() > convincing_rows && width > from + 1 &&
         all_between(
             from, width,
             [&](Index column) { return is_bare(0, column) && seen.insert(cells.at(0, column)).second; }) &&
         all_between(1, cells.rows(), [&](Index row) {
           return all_between(from, width, [&](Index column) { return !is_bare(row, column); });
         });
}

bool numbers_have_header(const Cells& cells, const ArrayRequest& request) {
  const std::string_view corner = cells.at(0, 0);
  if (!corner.empty() && heads_row_names(corner)) return true;
  const bool named_rows =
      cells.width(0) > 1 && !cell_number(cells.at(std::min<Index>(1, cells.rows() - 1), 0));
  const Index from = cells.width(0) > 1 && (named_rows || corner.empty()) ? 1 : 0;
  if (first_row_is_headings(cells, from)) return true;
  const bool counts_on =
      cells.width(0) > 1 && (first_row_counts(cells, 1, 0) || first_row_counts(cells, 1, 1));
  if (corner.empty())
    return named_rows || counts_on || column_counts(cells, 0, 1, 0) || column_counts(cells, 0, 1, 1);
  if (!named_rows && is_word(corner)) return counts_on;
  if (first_row_counts(cells, from, 0)) return counting_row_is_header(cells, from, request);
  if (!request.form.square && first_row_is_unlike_the_rest(cells, from)) {
    cells.fail(
        0,
        "only this row has whole numbers, so it could be values or a header\n"
        "If it is a header, remove it or quote its cells. If it is values, put a line of names above it.");
  }
  return false;
}

bool labels_have_header(const Cells& cells, Index items) {
  const Index rows = cells.rows();
  const Index last = cells.width(0) - 1;
  if (last + 1 == items && items > 1 && rows == 1) return false;
  if (last > 0 && heads_row_names(cells.at(0, 0))) return true;
  if (last + 1 == items && items > 2 && rows == 2)
    return first_row_is_headings(cells, 0) || first_row_counts(cells, 0, 0);
  const std::string_view first = cells.at(0, last);
  const bool rest_is_text =
      rows > 2 && all_between(1, rows, [&](Index row) { return !cell_number(cells.at(row, last)); });
  if (cell_number(first)) return first == "0" && (rows == items + 1 || rest_is_text);
  if (rows > 1 &&
      all_between(1, rows, [&](Index row) { return cell_number(cells.at(row, last)).has_value(); }))
    return true;
  const bool unique = all_between(1, rows, [&](Index row) { return cells.at(row, last) != first; });
  // Above classes that are all large, a text that never recurs is a header, and a label is missing.
  std::unordered_set<std::string_view> classes;
  for (Index row = 1; row < rows; ++row) classes.insert(cells.at(row, last));
  return unique && (rows == items + 1 || (rows > 1 && 10 * std::ssize(classes) < rows) ||
                    is_among(first, {"label", "labels", "class", "group", "target"}));
}

void require_width(const Cells& cells, Index model) {
  for (Index row = model + 1; row < cells.rows(); ++row) {
    const Index found = cells.width(row);
    if (found == cells.width(model)) continue;
    cells.fail(row, fmt::format("found {} columns, but line {} has {}\n"
                                "Give every row all its values, with nan for a missing one and no empty "
                                "cell. Begin a title or a note with '# '.",
                                found, cells.line(model), cells.width(model)));
  }
}

bool column_names_rows(const Cells& cells, const TableFrame& frame, Index column, bool labels) {
  const auto all_cells = [&](const auto& holds) {
    return all_between(frame.first_row, cells.rows(),
                       [&](Index row) { return holds(cells.at(row, column)); });
  };
  std::unordered_set<std::string_view> seen;
  const auto is_new = [&](std::string_view text) { return seen.insert(text).second; };
  if (!frame.headings.empty()) {
    const std::string& heading = frame.headings[column];
    if (heading.empty()) return column == 0;
    // A measurement may be called "index" too.
    const auto could_name = [](std::string_view text) {
      return !cell_number(text) || parse_whole_number(text);
    };
    if (column == 0 && is_among(heading, {"date", "time", "datetime", "timestamp"}) &&
        all_between(frame.first_row + 1, cells.rows(), [&](Index row) {
          return cell_number(cells.at(row - 1, 0)) < cell_number(cells.at(row, 0));
        }))
      return true;
    // Where a subject recurs, it may be the group that is wanted.
    if (labels && heading != "id" && !all_cells(is_new)) return false;
    // A comment may be a sentence, such as "# sample points".
    const bool is_heading =
        frame.first_row == 1 || column_counts(cells, column, 0, 0) || column_counts(cells, column, 0, 1);
    if (heading == "id" || (is_heading && heads_row_names(heading) && all_cells(could_name))) return true;
    if (column == 0 && frame.first_row == 1 && frame.width > 2 && first_row_counts(cells, 1, 0)) return true;
    if (labels) return false;  // any column of text could be the labels
  }
  return column == 0 && cells.rows() > frame.first_row && all_cells([&](std::string_view text) {
           return !text.empty() && !cell_number(text) && (!labels || is_new(text));
         });
}

}  // namespace

bool column_counts(const Cells& cells, Index column, Index first_row, Index start) {
  return all_between(first_row, cells.rows(), [&](Index row) {
    return parse_number<Index>(cells.at(row, column)) == start + row - first_row;
  });
}

TableFrame find_frame(const Cells& cells, const ArrayRequest& request) {
  // R's write.table gives its row names no heading.
  const bool short_header = cells.rows() > 1 && cells.width(1) == cells.width(0) + 1 &&
                            first_row_is_headings(cells, 0) &&
                            (cells.is_quoted(1, 0) || is_word(cells.at(1, 0)) || cells.at(1, 0) == "1");
  require_width(cells, short_header ? 1 : 0);
  TableFrame frame;
  frame.width = cells.width(short_header ? 1 : 0);
  if (frame.width == 0) cells.fail(0, "found no values");
  if (short_header && !cells.is_quoted(1, 0) && cells.at(1, 0) == "1" && !column_counts(cells, 0, 1, 1))
    require_width(cells, 0);

  if (short_header) frame.headings.emplace_back();
  for (Index column = 0; column < cells.width(0); ++column) frame.headings.emplace_back(cells.at(0, column));
  const auto is_heading = [&](const std::string& name) {
    return !name.empty() && std::ranges::count(frame.headings, name) > 0;
  };
  const ArrayForm& form = request.form;
  const bool picked =
      (is_heading(request.member) && (!cell_number(request.member) || first_row_counts(cells, 0, 0))) ||
      std::ranges::any_of(form.left_out,
                          [&](const std::string& name) { return is_heading(name) && !cell_number(name); }) ||
      (!form.columns.empty() && std::ranges::all_of(form.columns, is_heading));
  const bool one_label_each = request.labels && request.member.empty();
  if (short_header || picked ||
      (one_label_each ? labels_have_header(cells, request.form.items)
                      : numbers_have_header(cells, request))) {
    frame.first_row = 1;
  } else {
    frame.headings = cells.commented_headings();
    if (std::ssize(frame.headings) != frame.width) frame.headings.clear();
  }

  const bool row_of_labels =
      one_label_each && cells.rows() == frame.first_row + 1 && frame.width == request.form.items;
  while (!row_of_labels && frame.first_column + 1 < frame.width &&
         column_names_rows(cells, frame, frame.first_column, one_label_each)) {
    ++frame.first_column;
  }
  const Index last = cells.rows() - 1;
  if (frame.first_column > 0 && last > frame.first_row + 1 &&
      is_among(cells.at(last, 0), {"total", "totals", "grand total", "sum"})) {
    cells.fail(last,
               "this row seems to add up the others\nRemove it, or give it another name if it is an item.");
  }
  return frame;
}

}  // namespace infogeo::arrays
