#include "engine/io/array/cells.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "engine/io/text/line_reader.hpp"
#include "engine/io/text/numbers.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::arrays {
namespace {

struct Record {
  std::string text;
  Index line = 0;
};

/// LineReader's cures name a flag that commands on arrays do not have.
std::optional<std::string_view> next_table_line(LineReader& lines) {
  try {
    return lines.next();
  } catch (const InputError& error) {
    const std::string_view message = error.what();
    if (message.find("--encoding") == std::string_view::npos) throw;
    throw InputError(fmt::format(
        "{}\nSave a table as UTF-8. Give HDF5, .npy, .npz and .mat as plain files, not compressed or piped.",
        message.substr(0, message.find('\n'))));
  }
}

/// A quote counts only at the start of a cell.
bool ends_inside_quotes(std::string_view text, bool inside) {
  for (std::size_t at = text.find('"'); at != std::string_view::npos; at = text.find('"', at + 1)) {
    inside = !inside && (at == 0 || std::string_view(",;\t \"").find(text[at - 1]) != std::string_view::npos);
  }
  return inside;
}

/// A row may begin with '#' too, as in "#N/A,1" or "#7,1".
bool is_comment(std::string_view line, bool before_rows) {
  if (!line.starts_with('#')) return false;
  if (line.size() == 1 || line[1] == ' ' || line[1] == '\t' || line[1] == '#') return true;
  const std::size_t last = line.find_last_of(",;\t");
  return before_rows && (last == std::string_view::npos || !cell_number(trim(line.substr(last + 1))));
}

/// The next row's text, which a quoted cell may carry over several lines.
bool next_record(LineReader& lines, Record& record, std::string* comment) {
  while (const auto line = next_table_line(lines)) {
    const std::string_view content = trim(*line);
    const bool before_rows = comment != nullptr;
    if (content.empty() || (before_rows && line->find_first_not_of(",; \t") == std::string_view::npos))
      continue;
    if (is_comment(content, before_rows)) {
      if (before_rows) *comment = trim(content.substr(1));
      continue;
    }
    record.text = *line;
    record.line = lines.line_number();
    for (bool open = ends_inside_quotes(*line, false); open;) {
      const auto more = next_table_line(lines);
      if (!more) lines.fail("a quote is never closed", record.line);
      record.text.append("\n").append(*more);
      open = ends_inside_quotes(*more, true);
    }
    return true;
  }
  return false;
}

char choose_separator(std::string_view first, std::string_view second, bool phrases) {
  const auto has = [](std::string_view text, char mark) {
    bool inside = false;
    return std::ranges::any_of(
        text, [&](char c) { return c == '"' ? (inside = !inside, false) : !inside && c == mark; });
  };
  for (const char mark : {';', '\t', ','}) {
    const bool between = mark != '\t' || has(trim(second), mark);  // tabs may also indent or pad
    const bool padding = mark == '\t' && second.find(",\t") != std::string_view::npos;
    if (has(second, mark) && between && !padding && (has(first, mark) || trim(second).starts_with('"')))
      return mark;
  }
  for (const char mark : {';', '\t', ','}) {
    // The rows then differ in length, which is reported. "1,5" under a title could be one value or two.
    if (has(trim(first), mark) || (mark != '\t' && has(second, mark))) return mark;
  }
  std::string_view rest = second;
  const std::string_view field = take_field(rest);
  if (rest.empty() && (phrases || !cell_number(take_field(first)))) return 0;
  return !phrases || field.starts_with('"') || cell_number(field) || first.data() == second.data() ? ' ' : 0;
}

}  // namespace

Cells::Cells(const std::string& path, bool phrases, std::string_view wanted) {
  LineReader lines(path);
  name_ = lines.name();
  Record first;
  Record next;
  std::string comment;
  bool any = next_record(lines, first, &comment);
  if (any && first.text.size() == 5 && first.text.starts_with("sep=")) {  // Excel's hint
    separator_ = first.text[4];
    any = next_record(lines, first, &comment);
  }
  if (!any)
    throw InputError(name_ + " has no rows\nGive a table of numbers, or an HDF5, .npy, .npz or .mat file.");
  bool more = next_record(lines, next, nullptr);
  if (separator_ == 0)
    separator_ =
        choose_separator(first.text, more ? next.text : first.text, phrases || trim(first.text) == wanted);

  if (!comment.empty() && !ends_inside_quotes(comment, false)) {
    add_row(comment, 0);
    for (Index column = 0; column < width(0); ++column) commented_headings_.emplace_back(at(0, column));
    keep_rows(0);
  }
  add_row(first.text, first.line);
  for (; more; more = next_record(lines, next, nullptr)) add_row(next.text, next.line);
  while (rows() > 1 && width(rows() - 1) == 0) keep_rows(rows() - 1);  // a spreadsheet's empty rows
}

void Cells::keep_rows(Index count) {
  lines_.resize(count);
  row_starts_.resize(count + 1);
  quoted_.resize(row_starts_.back());
  bounds_.resize(row_starts_.back() + 1);
  text_.resize(bounds_.back());
}

void Cells::take_quoted(std::string_view& record) {
  for (bool first = true; record.starts_with('"'); first = false) {
    if (!first) text_ += '"';
    const std::size_t end = std::min(record.find('"', 1), record.size());
    text_ += record.substr(1, end - 1);
    record.remove_prefix(std::min(end + 1, record.size()));
  }
}

void Cells::add_row(std::string_view record, Index line) {
  const auto separates = [&](char c) { return c == separator_ || (separator_ == ' ' && c == '\t'); };
  const auto pads = [&](char c) { return c == ' ' || (c == '\t' && separator_ != '\t'); };
  for (;;) {
    while (!record.empty() && pads(record.front())) record.remove_prefix(1);
    quoted_.push_back(record.starts_with('"'));
    take_quoted(record);
    const std::size_t end = std::ranges::find_if(record, separates) - record.begin();
    text_ += trim(record.substr(0, end));
    bounds_.push_back(std::ssize(text_));
    if (end == record.size()) break;
    record.remove_prefix(end + 1);
  }
  while (std::ssize(quoted_) > row_starts_.back() && !quoted_.back() &&
         cell(std::ssize(quoted_) - 1).empty()) {
    quoted_.pop_back();
    bounds_.pop_back();
  }
  row_starts_.push_back(std::ssize(quoted_));
  lines_.push_back(line);
}

void Cells::fail(Index row, const std::string& message) const {
  throw InputError(fmt::format("{}:{}: {}", name_, line(row), message));
}

std::optional<double> cell_number(std::string_view text) {
  if (const auto plain = parse_number<double>(text)) return plain;
  std::string spelt = lower_case(trim(text));
  if (spelt == "true" || spelt == "false") return spelt == "true" ? 1 : 0;
  if (spelt == "na") return std::numeric_limits<double>::quiet_NaN();
  if (spelt.starts_with("\u2212")) spelt.replace(0, 3, "-");
  if (spelt.starts_with('+') && !spelt.starts_with("+-")) spelt.erase(0, 1);
  std::ranges::replace(spelt, ',', '.');
  if (spelt.find('.') != std::string::npos) std::ranges::replace(spelt, 'd', 'e');
  return parse_number<double>(spelt);
}

bool could_be_thousands(std::string_view text) {
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  const std::size_t comma = text.find(',');
  return comma >= 1 && comma <= 3 && text.size() == comma + 4 && text[0] != '0';
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

}  // namespace infogeo::arrays
