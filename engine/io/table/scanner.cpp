#include "engine/io/table/scanner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "engine/io/table/cell.hpp"
#include "engine/io/text/line_reader.hpp"
#include "engine/io/text/numbers.hpp"
#include "engine/io/text/tokeniser.hpp"
#include "kernels/core/error.hpp"

namespace infogeo {

Index TableRow::filled() const {
  Index count = 0;
  for (Index column = 0; column < size(); ++column) count += (*this)[column].empty() ? 0 : 1;
  return count;
}

Index TableRow::used() const {
  Index count = size();
  while (count > 0 && (*this)[count - 1].empty() && !is_quoted[count - 1]) --count;
  return count;
}

bool RowCutter::take(std::string_view line, TableRow& row) {
  if (inside_) {
    row.text += '\n';
  } else {
    row.text.clear();
    row.ends.clear();
    row.is_quoted.clear();
    row.is_comment = false;
  }
  for (;;) {
    const bool is_continued = inside_;
    if (!is_continued) {
      line.remove_prefix(std::min(line.find_first_not_of(separator_ == '\t' ? " " : " \t"), line.size()));
      inside_ = heeds_quotes_ && line.starts_with('"');
      row.is_quoted.push_back(inside_);
      if (inside_) line.remove_prefix(1);
    }
    if (!take_quoted(line, row)) return false;
    const std::size_t end = separator_ == ' ' ? line.find_first_of(" \t") : line.find(separator_);
    const std::string_view rest = line.substr(0, end);
    if (is_continued) {
      const std::size_t start = row.ends.empty() ? 0 : row.ends.back();
      has_stray_quote_ |=
          !trim(rest).empty() || (separator_ == '\t' && row.text.find('\t', start) != std::string::npos);
    }
    row.text += rest.substr(0, rest.find_last_not_of(" \t\r") + 1);
    row.ends.push_back(static_cast<std::uint32_t>(row.text.size()));
    if (end == std::string_view::npos || (separator_ == ' ' && trim(line.substr(end)).empty())) return true;
    line.remove_prefix(end + 1);
  }
}

void RowCutter::take_comment(std::string_view line, TableRow& row) {
  line.remove_prefix(std::min(line.find_first_not_of("# \t"), line.size()));
  if (!take(line, row)) row.ends.push_back(static_cast<std::uint32_t>(row.text.size()));
  inside_ = false;
  row.is_comment = true;
}

bool RowCutter::take_quoted(std::string_view& line, TableRow& row) {
  while (inside_) {
    const std::size_t quote = line.find('"');
    row.text += line.substr(0, quote);
    if (quote == std::string_view::npos) return false;
    inside_ = line.substr(quote).starts_with("\"\"");
    if (inside_) row.text += '"';
    line.remove_prefix(quote + (inside_ ? 2 : 1));
  }
  return true;
}

namespace {

constexpr Index sampled_lines = 100;
constexpr std::size_t most_titles = 20;

/// A row may begin with '#' too, as in "#7,1" or "#fun".
bool is_comment_line(std::string_view line, const TableContent& content, bool is_above_rows) {
  line = trim(line);
  if (content.kind == TableContent::prose || !line.starts_with('#')) return false;
  if (line.size() == 1 || line[1] == ' ' || line[1] == '\t' || line[1] == '#') return true;
  const std::size_t last = line.find_last_of(",;\t|");
  return is_above_rows && content.kind == TableContent::numbers &&
         (last == std::string_view::npos || !cell_number(trim(line.substr(last + 1))));
}

bool any_cell(const TableRow& row, const auto& holds) {
  return std::ranges::any_of(std::views::iota(Index{0}, row.size()), [&](Index k) { return holds(row[k]); });
}

/// A sample, and how well its separator suits.
struct Cutting : TableSample {
  Cutting(const std::vector<std::string_view>& lines, Index lines_before, char mark,
          const TableContent& content) {
    separator = mark;
    RowCutter cutter(mark, content.heeds_quotes);
    TableRow row;
    for (const std::string_view line : lines) {
      ++lines_before;
      if (!cutter.is_inside_quotes()) {
        row.line = lines_before;
        if (is_comment_line(line, content, rows.empty())) continue;
      }
      if (cutter.take(line, row) && row.used() > 0) rows.push_back(row);
    }
    std::map<Index, Index> sizes;
    for (const TableRow& each : rows) {
      if (each.size() == 1 || ++sizes[each.size()] < agreeing) continue;
      agreeing = sizes[each.size()];
      size = each.size();
    }
    for (const TableRow& each : rows) {
      if (each.size() != size || size == 1) continue;
      width = std::max(width, each.used());
      const Index judged = std::min<Index>(each.used(), 64);
      Index plain = 0;
      for (Index k = 0; k < judged; ++k) plain += each.is_quoted[k] || cell_number(each[k]);
      score += 1 + 2 * static_cast<double>(plain) / static_cast<double>(judged);
    }
  }

  /// Whether two columns of digits are one with decimal commas: no program writes 05 or -0 for a whole
  /// number.
  bool cuts_decimals() const {
    const auto is_whole = [](const TableRow& row) {
      return row.size() <= 2 && parse_number<Index>(row[0]) &&
             row[1].find_first_not_of("0123456789") == std::string_view::npos;
    };
    const auto is_odd = [](const TableRow& row) {
      return row[0] == "-0" || (row[1].size() > 1 && row[1][0] == '0');
    };
    return separator == ',' && std::ranges::all_of(rows, is_whole) && std::ranges::any_of(rows, is_odd);
  }

  bool suits() const { return size > 1 && 2 * agreeing >= std::ssize(rows); }

  /// Whether any blanks in its cells may be those of names, as in "plot 7".
  bool suits_without_blanks() const {
    const auto is_several_numbers = [](std::string_view cell) {
      return cell_number(take_field(cell)) && cell_number(take_field(cell));
    };
    return suits() && !any_cell(rows.back(), is_several_numbers);
  }

  /// A row that has a wanted heading, and is no lone title.
  std::optional<std::size_t> named_header(const TableContent& content) const {
    for (std::size_t k = 0; k < std::min(rows.size(), most_titles); ++k) {
      const TableRow& row = rows[k];
      if (row.filled() == 1 && (row.size() != 2 || !row[0].empty())) continue;
      if (any_cell(row, content.is_wanted) && (k == 0 || (row.size() >= size && could_be_header(k))))
        return k;
      if (k > 0 && row.filled() == width && rows[k - 1].filled() == width) break;
    }
    return std::nullopt;
  }

  /// Short rows of text, above a header or with no separator in them.
  std::size_t titles() const {
    const auto is_full = [&](const TableRow& row) {
      return row.filled() + (row[0].empty() ? 1 : 0) >= width;
    };
    std::size_t count = std::ranges::find_if(rows, is_full) - rows.begin();
    if (count == 0 || count >= std::min(rows.size(), most_titles)) return 0;
    const bool above_header = could_be_header(count);
    if (!above_header && rows[count - 1].filled() + 1 == width) --count;  // R leaves out one heading
    const auto is_title = [&](const TableRow& row) {
      return any_cell(row, is_word) && (above_header ? 2 * row.filled() <= width : row.size() == 1);
    };
    return std::all_of(rows.begin(), rows.begin() + count, is_title) ? count : 0;
  }

  TableSample from(std::size_t first) const { return {separator, {rows.begin() + first, rows.end()}}; }

  Index size = 1;      // of most rows that have a separator
  Index agreeing = 0;  // how many have it
  Index width = 1;     // that size without separators at the end
  double score = 0;    // those rows count more, the more of their cells are numbers or quoted
};

/// Blanks separate the words of a phrase, too.
bool blanks_separate(const Cutting& cutting, const TableContent& content) {
  if (cutting.rows.empty()) return false;
  if (const TableRow& header = cutting.rows[0]; content.kind == TableContent::prose)  // as R writes it
    return header.size() > 1 && std::ranges::count(header.is_quoted, false) == 0;
  const TableRow& row = cutting.rows.back();
  return content.kind == TableContent::numbers || row.is_quoted[0] || cell_number(row[0]) ||
         cutting.rows.size() == 1 || cutting.named_header(content);
}

TableSample find_layout(LineReader& lines, const TableChoices& choices, const TableContent& content) {
  while (lines.line_number() < choices.skipped_lines.value_or(0) && lines.next()) {
  }
  std::optional<char> declared = choices.separator;
  std::vector<std::string_view> head = lines.peek(sampled_lines);
  if (!head.empty() && head[0].size() == 5 && head[0].starts_with("sep=")) {  // Excel's hint
    declared = declared.value_or(head[0][4]);
    lines.next();
    head = lines.peek(sampled_lines);
  }
  const auto cut = [&](char separator) { return Cutting(head, lines.line_number(), separator, content); };
  std::vector<Cutting> cuttings;
  for (const char separator : declared ? std::string(1, *declared) : "\t;,|") {
    Cutting cutting = cut(separator);
    // Decimal commas separate only where the numbers are quoted.
    const auto has_quotes = [](const TableRow& row) { return std::ranges::count(row.is_quoted, true) > 0; };
    if (declared || separator != ',' || choices.thousands != '.' ||
        std::ranges::any_of(cutting.rows, has_quotes))
      cuttings.push_back(std::move(cutting));
  }
  if (!declared && std::ranges::none_of(cuttings, &Cutting::suits_without_blanks)) {
    if (Cutting by_blanks = cut(' '); blanks_separate(by_blanks, content))
      cuttings.push_back(std::move(by_blanks));
  }
  std::ranges::stable_sort(cuttings, std::greater(), &Cutting::score);
  const Cutting& best = cuttings[0];
  const bool starts_at_once = choices.skipped_lines || choices.has_header == false;

  if (choices.has_header != false) {
    for (const Cutting& cutting : cuttings) {
      const std::optional<std::size_t> header = cutting.named_header(content);
      if (header && (*header == 0 || !starts_at_once)) return cutting.from(*header);
    }
    const Cutting single = cut(0);
    const bool may_lack_a_heading = content.kind != TableContent::prose && best.suits() && best.size == 2 &&
                                    best.rows.back().is_quoted[0];
    if (!declared && !single.rows.empty() && content.is_wanted(single.rows[0][0]) && !may_lack_a_heading)
      return single.from(0);
  }
  if (!declared && !best.suits()) return cut(0).from(0);
  if (!declared && choices.thousands == 0 && best.cuts_decimals()) {
    lines.fail(fmt::format("these could be two columns, or one with decimal commas\nGive {} , or {} comma.",
                           key("separator"), key("decimal")),
               best.rows[0].line);
  }
  const std::size_t titles = starts_at_once ? 0 : best.titles();
  // Whoever writes one column quotes its commas, but not its bars.
  if (!declared && titles == 1 && content.kind != TableContent::numbers && best.rows[0].size() == 1 &&
      best.rows[1].line == best.rows[0].line + 1 && best.separator != ',' && best.separator != '\t') {
    lines.fail(fmt::format("this line could be a title, or the heading of the only column\nGive {} 1 if it "
                           "is a title, or {} none if it is a heading.",
                           key("skip-lines"), key("separator")),
               best.rows[0].line);
  }
  return best.from(titles);
}

}  // namespace

bool TableSample::could_be_header(std::size_t row) const {
  const TableRow& header = rows[row];
  const auto is_no_heading = [](std::string_view cell) {
    return count_characters(cell) > 50 || std::ranges::count(cell, ' ') > 2 || cell_number(cell);
  };
  const auto shares_a_cell = [&](const TableRow& below) {
    return !below.has_cells_of(header) &&  // tables that were joined repeat their header
           std::ranges::any_of(std::views::iota(Index{0}, header.size()),
                               [&](Index k) { return !header[k].empty() && below[k] == header[k]; });
  };
  return !any_cell(header, is_no_heading) && std::none_of(rows.begin() + row, rows.end(), shares_a_cell);
}

TableScanner::TableScanner(LineReader& lines, const TableChoices& choices, TableContent content)
    : lines_(lines),
      content_(std::move(content)),
      sample_(find_layout(lines, choices, content_)),
      cutter_(sample_.separator, content_.heeds_quotes),
      first_line_(sample_.rows.empty() ? 0 : sample_.rows[0].line) {}

bool TableScanner::next(TableRow& row) {
  const auto advice = [&] {
    return content_.kind == TableContent::prose
               ? fmt::format("\nIf such marks are ordinary text, give {}.", key("no-quotes"))
               : "\nDouble each mark inside a quoted cell.";
  };
  while (const auto line = lines_.next()) {
    if (!cutter_.is_inside_quotes()) {
      row.line = lines_.line_number();
      if (is_comment_line(*line, content_, first_line_ == 0 || row.line < first_line_)) {
        cutter_.take_comment(*line, row);
        return true;
      }
      if (row.line < first_line_) continue;
    }
    const bool is_whole = cutter_.take(*line, row);
    if (cutter_.has_stray_quote())
      lines_.fail(fmt::format("a quotation mark in this row seems to swallow the rows after it{}", advice()),
                  row.line);
    if (is_whole) return true;
    if (std::ssize(row.text) > LineReader::longest_line) break;
  }
  if (cutter_.is_inside_quotes())
    lines_.fail(fmt::format("a quotation mark is never closed{}", advice()), row.line);
  return false;
}

}  // namespace infogeo
