// A table with a document in each row, as spreadsheets, pandas and R write it.

#include <fmt/format.h>

#include <map>

#include "engine/corpus/formats/columns.hpp"
#include "engine/io/text/numbers.hpp"
#include "kernels/core/error.hpp"

namespace infogeo {
namespace {

using Row = std::vector<std::string>;

/// Cuts lines into cells. A quoted cell may run over several lines.
class RowCutter {
 public:
  RowCutter(char separator, bool quotes) : separator_(separator), quotes_(quotes) {}

  /// Returns whether that ends a row.
  bool take(std::string_view line) {
    if (inside_) row.back() += '\n';
    if (!inside_) row.clear();
    for (;;) {
      const bool continued = inside_;
      if (!inside_) start_cell(line);
      const bool quoted = inside_;
      if (!take_quoted(line)) return false;
      const std::size_t end = line.find(separator_);
      const std::string_view rest = line.substr(0, end);
      if (continued &&
          (!trim(rest).empty() || (separator_ == '\t' && row.back().find('\t') != std::string::npos)))
        fault =
            "a quotation mark in this row seems to swallow the rows after it\nIf such marks are ordinary "
            "text, give --no-quotes.";
      if (!quoted || !trim(rest).empty()) row.back() += rest;
      if (row.size() > 65536) fault = "the row has more than 65,536 columns";
      if (end == std::string_view::npos || fault != nullptr) return true;
      line.remove_prefix(end + 1);
    }
  }

  Row row;
  const char* fault = nullptr;

 private:
  void start_cell(std::string_view& line) {
    row.emplace_back();
    const std::size_t first = line.find_first_not_of(' ');
    inside_ = quotes_ && first != std::string_view::npos && line[first] == '"';
    if (inside_) line.remove_prefix(first + 1);
  }

  bool take_quoted(std::string_view& line) {
    while (inside_) {
      const std::size_t quote = line.find('"');
      row.back() += line.substr(0, quote);
      if (quote == std::string_view::npos) return false;
      inside_ = line.substr(quote).starts_with("\"\"");
      if (inside_) row.back() += '"';
      line.remove_prefix(quote + (inside_ ? 2 : 1));
    }
    return true;
  }

  char separator_;
  bool quotes_;
  bool inside_ = false;
};

Index filled_cells(const Row& row) {
  return std::ranges::count_if(row, [](const std::string& cell) { return !trim(cell).empty(); });
}

bool looks_like_heading(const std::string& cell) {
  return count_characters(cell) <= 50 && std::ranges::count(trim(cell), ' ') < 3 &&
         !parse_number<double>(trim(cell));
}

/// The first rows that are not blank, as one separator cuts them.
struct Sample {
  Sample(std::string_view head, char mark, bool quotes) : separator(mark) {
    const char line_end = head.find('\n') == std::string_view::npos ? '\r' : '\n';
    RowCutter cutter(mark, quotes);
    std::map<std::size_t, Index> widths;
    while (!head.empty() && rows.size() < 100 && cutter.fault == nullptr) {
      std::string_view line = head.substr(0, head.find(line_end));
      head.remove_prefix(std::min(line.size() + 1, head.size()));
      if (line.ends_with('\r')) line.remove_suffix(1);
      if (!cutter.take(line) || filled_cells(cutter.row) == 0) continue;
      rows.push_back(cutter.row);
      if (cutter.row.size() > 1) agreeing = std::max(agreeing, ++widths[cutter.row.size()]);
      if (cutter.row.size() > 1 && widths[cutter.row.size()] == agreeing) width = cutter.row.size();
    }
  }

  /// Whether a cell is no heading, or comes again below it other than in a repeat of the row.
  bool is_like_data(std::size_t k) const {
    const auto shares_a_cell = [&](const Row& row) {
      for (std::size_t j = 0; j < std::min(row.size(), rows[k].size()) && row != rows[k]; ++j) {
        if (!row[j].empty() && row[j] == rows[k][j]) return true;
      }
      return false;
    };
    return !std::ranges::all_of(rows[k], looks_like_heading) ||
           std::any_of(rows.begin() + k, rows.end(), shares_a_cell);
  }

  /// A row that names the text, and is no lone title.
  std::optional<std::size_t> named_header(const FormatSettings& settings) const {
    for (std::size_t k = 0; k < std::min<std::size_t>(rows.size(), 20); ++k) {
      const auto names_text = [&](const std::string& cell) { return could_name_text(cell, settings); };
      const bool is_lone = filled_cells(rows[k]) == 1 && (rows[k].size() != 2 || !rows[k][0].empty());
      if (!is_lone && std::ranges::any_of(rows[k], names_text) &&
          (k == 0 || (rows[k].size() >= width && !is_like_data(k))))
        return k;
      if (!is_lone && k > 0 && filled_cells(rows[k]) == static_cast<Index>(width) &&
          filled_cells(rows[k - 1]) == static_cast<Index>(width))
        break;
    }
    return std::nullopt;
  }

  char separator;
  std::vector<Row> rows;
  std::size_t width = 1;
  Index agreeing = 0;  // rows of that width, if it is above 1
};

struct Layout {
  Sample sample;
  std::size_t first_row;  // of the sample's: the header, if there is one
};

Layout find_layout(const LineReader& lines, const FormatSettings& settings) {
  std::string_view head = lines.head();
  if (head.starts_with("\xEF\xBB\xBF")) head.remove_prefix(3);
  std::vector<Sample> samples;
  for (const char separator : {'\t', ';', ',', '|'})
    samples.emplace_back(head, separator, !settings.no_quotes);
  std::ranges::stable_sort(samples, std::greater(), [](const Sample& sample) {
    return static_cast<double>(sample.agreeing) / static_cast<double>(sample.rows.size() + 1);
  });
  for (const Sample& sample : samples) {
    if (const auto header = sample.named_header(settings); header && !settings.no_header)
      return {sample, *header};
  }
  const Sample single(head, '\0', !settings.no_quotes);
  if (single.rows.empty()) return {single, 0};
  if (!settings.no_header && could_name_text(single.rows[0][0], settings) &&
      3 * samples[0].agreeing < 2 * std::ssize(single.rows))
    return {single, 0};

  const Sample& sample =
      2 * samples[0].agreeing >= std::ssize(samples[0].rows) && samples[0].width > 1 ? samples[0] : single;
  if (settings.no_header) return {sample, 0};
  const auto could_head = [&](const Row& row) {
    return row.size() == sample.width && filled_cells(row) + 1 >= static_cast<Index>(sample.width);
  };
  auto header = std::ranges::find_if(sample.rows, could_head);
  // A title beside empty cells is not the header of two columns.
  if (header != sample.rows.end() && header + 1 != sample.rows.end() && sample.width == 2 &&
      (*header)[1].empty())
    ++header;
  const bool is_named =
      header != sample.rows.end() &&
      std::ranges::any_of(*header, [&](const std::string& cell) { return could_name_text(cell, settings); });
  if (header == sample.rows.end() || (!is_named && sample.is_like_data(header - sample.rows.begin())) ||
      (sample.width == 1 && !is_named && (*header)[0].find_first_of(" ,;\t") != std::string::npos))
    throw InputError(
        fmt::format("{} seems to have no header\nIf so, give --no-header; the columns are then 1, 2, ... "
                    "Otherwise name one with --text-column.",
                    lines.name()));
  return {sample, static_cast<std::size_t>(header - sample.rows.begin())};
}

class TableReader {
 public:
  TableReader(LineReader& lines, Reading& reading)
      : lines_(lines),
        reading_(reading),
        layout_(find_layout(lines, reading.settings)),
        cutter_(layout_.sample.separator, !reading.settings.no_quotes) {}

  void run() {
    if (layout_.sample.rows.empty()) {
      while (next_row()) lines_.fail("the first row is too long to be a header", start_);
      return;
    }
    const bool has_header = !reading_.settings.no_header;
    const Row& header = layout_.sample.rows[layout_.first_row];
    for (std::size_t skipped = 0; has_header && skipped <= layout_.first_row && next_row();)
      skipped += filled_cells(cutter_.row) > 0 ? 1 : 0;
    const std::vector<Column> columns = sample_columns(has_header);
    const ColumnChoice choice = choose_columns(columns, lines_.name(), reading_);
    reading_.intake.begin(lines_.name(), parse_plain_text);
    reading_.skip_what_is_read(lines_);
    for (; next_row(); reading_.between_records(lines_)) {
      // One column has "" for an empty document. Tables that were joined repeat their header.
      const bool is_blank = filled_cells(cutter_.row) == 0 && (columns.size() > 1 || !was_quoted_);
      if (!is_blank && (!has_header || cutter_.row != header)) add_row(choice, columns.size());
    }
  }

 private:
  bool next_row() {
    start_ = lines_.line_number() + 1;
    while (const auto line = lines_.next()) {
      was_quoted_ = line->starts_with('"');
      const bool whole = cutter_.take(*line);
      if (cutter_.fault != nullptr) lines_.fail(cutter_.fault, start_);
      if (whole) return true;
      if (std::ssize(cutter_.row.back()) > LineReader::longest_line) break;
    }
    if (lines_.line_number() >= start_)
      lines_.fail("a quotation mark is never closed\nIf such marks are ordinary text, give --no-quotes.",
                  start_);
    return false;
  }

  std::vector<Column> sample_columns(bool has_header) const {
    const std::vector<Row>& rows = layout_.sample.rows;
    std::vector<Column> columns;
    for (const std::string& cell : rows[layout_.first_row])
      columns.push_back({has_header ? std::string(trim(cell)) : std::to_string(columns.size() + 1)});
    for (std::size_t k = layout_.first_row + (has_header ? 1 : 0); k < rows.size(); ++k) {
      for (std::size_t j = 0; j < std::min(columns.size(), rows[k].size()); ++j) columns[j].see(rows[k][j]);
    }
    while (columns.size() > 1 && columns.back().name.empty() && columns.back().words == 0) columns.pop_back();
    return columns;
  }

  void add_row(const ColumnChoice& choice, std::size_t width) {
    Row& row = cutter_.row;
    while (row.size() > width && trim(row.back()).empty()) row.pop_back();
    if (row.size() != width)
      lines_.fail(
          fmt::format(
              "found {} columns, but the table has {}\nQuote a cell that holds a separator or a line break.",
              row.size(), width),
          start_);
    text_.clear();
    for (const std::size_t place : choice.text)
      text_.append(row[place]) += "\t\n";  // a tab parts phrases too
    Intake::Notes notes;
    for (std::size_t note = 0; note < notes.size(); ++note)
      notes[note] = choice.notes[note] ? trim(row[*choice.notes[note]]) : "";
    reading_.intake.add(text_, start_, notes);
  }

  LineReader& lines_;
  Reading& reading_;
  Layout layout_;
  RowCutter cutter_;
  Index start_ = 0;
  bool was_quoted_ = false;
  std::string text_;
};

}  // namespace

void read_csv(LineReader& lines, Reading& reading) { TableReader(lines, reading).run(); }

}  // namespace infogeo
