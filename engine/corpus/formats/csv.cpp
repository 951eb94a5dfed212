// A table with a document in each row, as spreadsheets, pandas and R write it.

#include "engine/corpus/formats/columns.hpp"
#include "engine/io/errors.hpp"
#include "engine/io/table/cell.hpp"
#include "engine/io/table/scanner.hpp"

namespace infogeo {
namespace {

class DocumentTable {
 public:
  DocumentTable(LineReader& lines, Reading& reading)
      : lines_(lines),
        reading_(reading),
        choices_(reading.options.table.for_file(lines.name())),
        scanner_(lines, choices_,
                 {TableContent::prose,
                  [&reading](std::string_view cell) { return could_name_text(cell, reading.options); },
                  !reading.options.no_quotes}) {}

  void run() {
    TableRow row;
    if (scanner_.sample().rows.empty()) {
      while (scanner_.next(row)) {
        if (row.used() > 0) lines_.fail("the first row is too long to be a header", row.line);
      }
      return;
    }
    const bool has_header = choices_.has_header.value_or(true);
    const bool is_settled = choices_.has_header.has_value() || names_the_text();
    if (!is_settled && !scanner_.sample().could_be_header(0)) ask_for_header("seems to have");
    const TableRow& header = scanner_.sample().rows[0];
    if (has_header) scanner_.next(row);
    const std::vector<Column> columns = sample_columns(has_header);
    const ColumnChoice choice = choose_columns(columns, lines_.name(), reading_);
    if (!is_settled && !is_unlike_a_document()) ask_for_header("could start with a short text, and have");
    const Index width = std::ssize(columns);
    reading_.intake.begin(lines_.name(), parse_plain_text);
    reading_.skip_what_is_read(lines_);
    Index empty_rows = 0;  // which are documents if another follows
    while (scanner_.next(row)) {
      // Tables that were joined repeat their header.
      if (width > 1 && (row.is_blank() || (has_header && row.has_cells_of(header)))) continue;
      if (row.used() == 0) {
        ++empty_rows;
        continue;
      }
      for (; empty_rows > 0; --empty_rows) reading_.intake.add("", row.line);
      add_row(row, choice, width);
      reading_.between_records(lines_);
    }
    if (empty_rows > 0) reading_.remark += fmt::format("; skipped {} blank rows at the end", empty_rows);
  }

 private:
  bool names_the_text() const {
    const TableRow& first = scanner_.sample().rows[0];
    for (Index column = 0; column < first.size(); ++column) {
      if (could_name_text(first[column], reading_.options)) return true;
    }
    return first.size() == 2 && first[0].empty() && first[1] == "0";  // pandas' unnamed Series
  }

  [[noreturn]] void ask_for_header(std::string_view finding) const {
    throw input_error(
        "{} {} no header\nIf so, give {}; the columns are then 1, 2, ... Otherwise give {}, and {} for any "
        "titles above it.",
        lines_.name(), finding, key("no-header"), key("header"), key("skip-lines"));
  }

  /// Short cells alone do not make the first row a header, since a text may be short too.
  bool is_unlike_a_document() const {
    const std::vector<TableRow>& rows = scanner_.sample().rows;
    const TableRow& first = rows[0];
    const auto below = std::span(rows).subspan(1);
    const auto has_digit = [](std::string_view cell) {
      return cell.find_first_of("0123456789") != std::string::npos;
    };
    for (Index column = 0; column < first.size(); ++column) {
      for (std::size_t note = 0; note < note_names.size(); ++note) {
        if (std::ranges::count(names_for_note(note, reading_.options), folded(first[column]), folded) > 0)
          return true;
      }
      if (std::ranges::count(reading_.options.kept_columns(), folded(first[column]), folded) > 0) return true;
      const auto is_number_or_date = [&](const TableRow& row) {
        return has_digit(row[column]) && std::ranges::count(row[column], ' ') <= 1;
      };
      if (!below.empty() && !has_digit(first[column]) && std::ranges::all_of(below, is_number_or_date))
        return true;
    }
    if (first.size() == 1) return false;
    if (first[0].empty()) return true;  // above row names
    // Among many rows, it alone has only short cells that never recur.
    constexpr std::size_t many = 20;
    for (std::size_t row = 1; row < rows.size(); ++row) {
      if (!rows[row].is_blank() && !rows[row].has_cells_of(first) && scanner_.sample().could_be_header(row))
        return false;
    }
    return below.size() >= many;
  }

  std::vector<Column> sample_columns(bool has_header) const {
    const std::vector<TableRow>& rows = scanner_.sample().rows;
    if (rows[0].size() > 65536) lines_.fail("the row has more than 65,536 columns", rows[0].line);
    std::vector<Column> columns;
    // R's write.table gives its row names no heading.
    const auto has_row_name = [&](const TableRow& row) {
      return row.used() == rows[0].size() + 1 && row.is_quoted[0];
    };
    const Index lacking = has_header && rows.size() > 1 && rows[0].is_quoted[0] &&
                                  std::all_of(rows.begin() + 1, rows.end(), has_row_name)
                              ? 1
                              : 0;
    for (Index column = 0; column < rows[0].size() + lacking; ++column) {
      const std::string_view heading = column < lacking ? "" : rows[0][column - lacking];
      columns.push_back({has_header ? std::string(heading) : std::to_string(column + 1)});
      for (std::size_t k = has_header ? 1 : 0; k < rows.size(); ++k) columns.back().see(rows[k][column]);
    }
    while (columns.size() > 1 && columns.back().name.empty() && columns.back().words == 0) columns.pop_back();
    return columns;
  }

  void add_row(const TableRow& row, const ColumnChoice& choice, Index width) {
    bool fits = row.size() >= width;
    for (Index column = width; column < row.size(); ++column) fits = fits && row[column].empty();
    if (!fits)
      lines_.fail(
          fmt::format(
              "found {} columns, but the table has {}\nQuote a cell that holds a separator or a line break.",
              row.used(), width),
          row.line);
    text_.clear();
    const auto unless_missing = [&](std::size_t place) {
      return is_missing(row[place]) && !row.is_quoted[place] ? "" : row[place];
    };
    for (const std::size_t place : choice.text)
      text_.append(unless_missing(place)) += "\t\n";  // a tab parts phrases too
    notes_.resize(choice.notes.size());
    for (std::size_t note = 0; note < notes_.size(); ++note) {
      if (const std::optional<std::size_t> place = choice.notes[note])
        notes_[note] = trim(note == label_note ? unless_missing(*place) : row[*place]);
    }
    reading_.intake.add(text_, row.line, notes_);
  }

  LineReader& lines_;
  Reading& reading_;
  TableChoices choices_;
  TableScanner scanner_;
  std::string text_;
  Intake::Notes notes_;
};

}  // namespace

void read_csv(LineReader& lines, Reading& reading) { DocumentTable(lines, reading).run(); }

}  // namespace infogeo
