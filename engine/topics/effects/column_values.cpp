// Tells what a column's texts are, and reads them.

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <unordered_map>

#include "engine/io/errors.hpp"
#include "engine/io/table/cell.hpp"
#include "engine/io/text/line_reader.hpp"
#include "engine/io/text/tokeniser.hpp"
#include "engine/topics/effects/covariate.hpp"

namespace infogeo::topics {
namespace {

bool is_two_capitals(std::string_view text) {
  return text.size() == 2 && std::ranges::all_of(text, [](char c) { return c >= 'A' && c <= 'Z'; });
}

/// Spreadsheets leave no-break spaces around a cell.
std::string_view without_blanks(std::string_view text) {
  constexpr std::string_view no_break = "\u00a0";
  for (text = trim(text); text.starts_with(no_break);) text = trim(text.substr(no_break.size()));
  while (text.ends_with(no_break)) text = trim(text.substr(0, text.size() - no_break.size()));
  return text;
}

/// Numbers the distinct cells. Marks such as NA are missing, unless the user says that the texts are groups.
void list_texts(const std::vector<std::string>& cells, bool keeps_marks, ColumnValues& values,
                std::vector<std::string>& warnings) {
  // Among EU and US, NA is a place.
  keeps_marks = keeps_marks || std::ranges::all_of(cells, [](const std::string& cell) {
                  return trim(cell).empty() || is_two_capitals(trim(cell));
                });
  std::unordered_map<std::string_view, std::int32_t> places;
  std::unordered_map<std::string, std::int32_t> places_of_composed;
  std::set<std::string_view> marks;
  for (const std::string& cell : cells) {
    const std::string_view text = without_blanks(cell);
    if (text.empty() || (!keeps_marks && (is_missing(text) || text == "NaT"))) {
      if (!text.empty()) marks.insert(text);
      values.of_document.push_back(ColumnValues::missing);
      continue;
    }
    const auto [place, is_new] = places.emplace(text, 0);
    if (is_new) {
      const auto [same, is_first] =
          places_of_composed.emplace(composed(text), static_cast<std::int32_t>(values.texts.size()));
      if (is_first) values.texts.push_back(same->first);
      place->second = same->second;
    }
    values.of_document.push_back(place->second);
  }
  if (marks.empty()) return;
  const std::string note =
      fmt::format("in {}, '{}' counts as missing", values.where, fmt::join(marks, "', '"));
  if (values.texts.size() == 1)
    throw input_error("{}, which leaves nothing to compare\nIf it is a group, give {}.", note,
                      key("as", "groups"));
  warnings.push_back(note);
}

/// Whether it holds of more than half of the documents with a value, or of the distinct values.
bool holds_for_most(const ColumnValues& values, const std::function<bool(Index text)>& holds) {
  std::vector<int> votes;
  Index by_text = 0;
  for (Index text = 0; text < std::ssize(values.texts); ++text)
    by_text += votes.emplace_back(holds(text) ? 1 : -1);
  Index by_document = 0;
  for (const std::int32_t text : values.of_document) by_document += text < 0 ? 0 : votes[text];
  return by_text > 0 || by_document > 0;
}

std::string describe_cell(const ColumnValues& values, Index text) {
  const Index document = std::ranges::find(values.of_document, text) - values.of_document.begin();
  return fmt::format("{} has '{}' for document {}", values.where, excerpt(values.texts[text]), document);
}

struct NumberColumn {
  std::vector<double> numbers;     // NaN for a text that is none
  std::optional<Index> ambiguous;  // a text whose mark could be for decimals or thousands

  bool has(Index text) const { return !std::isnan(numbers[text]); }
  bool is_complete() const {
    return std::ranges::none_of(numbers, [](double number) { return std::isnan(number); });
  }
};

/// A space or an apostrophe in a number can only mark thousands: 1 234,5.
std::string without_spacing(std::string text) {
  const auto is_digit = [&](std::size_t at) {
    return at < text.size() && text[at] >= '0' && text[at] <= '9';
  };
  for (const std::string_view mark : {" ", "\u00a0", "\u202f", "'"}) {
    for (std::size_t at = text.find(mark, 1); at != std::string::npos; at = text.find(mark, at + 1)) {
      const std::size_t next = at + mark.size();
      if (is_digit(at - 1) && is_digit(next) && is_digit(next + 1) && is_digit(next + 2) &&
          !is_digit(next + 3))
        text.erase(at, mark.size());
    }
  }
  return text;
}

NumberColumn read_numbers(const std::vector<std::string>& texts, char decimal_mark) {
  const char other_mark = decimal_mark == '.' ? ',' : '.';
  const char thousands = decimal_mark == 0 ? '\0' : other_mark;
  DecimalMarks marks(',', thousands);
  DecimalMarks if_points_mark_thousands(';', thousands);
  bool has_plain_number = false;
  NumberColumn column;
  for (const std::string& cell : texts) {
    const std::string text = without_spacing(cell);
    const Index place = std::ssize(column.numbers);
    const std::string plain = thousands == 0 ? text : without_thousands(text, thousands);
    std::optional<double> number = cell_number(plain);
    if (number) {
      marks.see(plain, place);
      if_points_mark_thousands.see(plain, place);
      has_plain_number = has_plain_number || plain.find_first_of(".,") == std::string::npos;
    }
    for (const char mark : {',', '.'}) {
      if (number) break;
      number = cell_number(without_thousands(text, mark));
      if (number && !column.ambiguous) column.ambiguous = place;
    }
    column.numbers.push_back(number && std::abs(*number) < 1e150 ? *number : NAN);
  }
  if (!column.ambiguous) column.ambiguous = marks.row_in_doubt();
  // Beside 983, 1.752 could be either. If all values have a point, only their unit is at stake.
  if (!column.ambiguous && has_plain_number) column.ambiguous = if_points_mark_thousands.row_in_doubt();
  return column;
}

ColumnKind guess_kind(const ColumnValues& values, const NumberColumn& numbers, const DateColumn& dates) {
  // 2020 and 2020.5 are numbers, and 20200304 is a date. 202003 and 03.2020 are dates if all values are.
  const bool all_are_dates =
      std::ranges::all_of(dates.times, [](const auto& time) { return time.has_value(); });
  const auto is_date = [&](Index text) {
    const std::string& cell = values.texts[text];
    const bool is_day = cell.size() >= 8 && cell.find_first_not_of("0123456789") == std::string::npos;
    const bool is_month = all_are_dates && cell.size() >= 6 && cell.find_first_of(".,") != cell.size() - 2;
    return dates.times[text] && (!numbers.has(text) || is_day || is_month);
  };
  if (holds_for_most(values, is_date) || (all_are_dates && !numbers.is_complete())) return ColumnKind::date;
  // Two values, such as 0 and 1, have a difference and no trend.
  if (numbers.is_complete())
    return std::set(numbers.numbers.begin(), numbers.numbers.end()).size() > 2 ? ColumnKind::number
                                                                               : ColumnKind::groups;
  const bool is_number =
      values.texts.size() > 2 && holds_for_most(values, [&](Index i) { return numbers.has(i); });
  return is_number ? ColumnKind::number : ColumnKind::groups;
}

std::vector<double> require_numbers(const ColumnValues& values, const NumberColumn& column) {
  for (Index text = 0; text < std::ssize(values.texts); ++text) {
    if (column.has(text)) continue;
    throw input_error(
        "{}, which is not a number\nCorrect or empty that cell. If the values are groups, give {}.",
        describe_cell(values, text), key("as", "groups"));
  }
  if (column.ambiguous)
    throw input_error("{}: {}", describe_cell(values, *column.ambiguous), DecimalMarks::doubt);
  return column.numbers;
}

std::vector<double> require_dates(const ColumnValues& values, const DateColumn& column) {
  std::vector<double> seconds;
  for (const auto& time : column.times) {
    if (!time) {
      throw input_error(
          "{}, which is not a date, or not in the order of the others\nCorrect or empty that cell. If the "
          "values "
          "are not dates, give {} or {}.",
          describe_cell(values, std::ssize(seconds)), key("as", "groups"), key("as", "number"));
    }
    seconds.push_back(static_cast<double>(time->time_since_epoch().count()));
  }
  if (column.ambiguous) {
    throw input_error(
        "{}, and no date there shows which number is the day and which the month\nGive {}, {} or {}.",
        describe_cell(values, static_cast<Index>(*column.ambiguous)), key("date-order", "dmy"),
        key("date-order", "mdy"), key("date-order", "ymd"));
  }
  return seconds;
}

/// Values that hardly repeat, such as '24.3%', are not meant as groups.
void require_shared_values(const ColumnValues& values) {
  const Index groups = std::ssize(values.texts);
  const Index documents =
      std::ssize(values.of_document) - std::ranges::count(values.of_document, ColumnValues::missing);
  if (groups <= 20 || 2 * groups <= documents) return;
  throw input_error(
      "{}, and would make {} groups of {} documents\nWrite numbers without units or signs of currency. If "
      "groups "
      "are meant, give {}.",
      describe_cell(values, 0), groups, documents, key("as", "groups"));
}

/// Groups that are all numbers sort as numbers. If `merges`, 1 and 1.0 are one group.
void number_the_groups(const NumberColumn& column, bool merges, ColumnValues& values) {
  if (!column.is_complete()) return;
  values.numbers = column.numbers;
  if (!merges) return;
  for (std::int32_t& text : values.of_document) {
    if (text < 0) continue;
    text = static_cast<std::int32_t>(std::ranges::find(values.numbers, values.numbers[text]) -
                                     values.numbers.begin());
  }
}

}  // namespace

ColumnValues read_column_values(const CorpusFile& corpus, const EffectColumn& column,
                                const EffectSettings& settings, std::vector<std::string>& warnings) {
  ColumnValues values{column.name, fmt::format("the column '{}' of {}", excerpt(column.name), corpus.name())};
  list_texts(corpus.column(column.name), column.kind == ColumnKind::groups, values, warnings);
  if (values.texts.empty()) throw input_error("{} has no values", values.where);

  std::optional<ColumnKind> kind = column.kind;
  if (!kind && normalise(column.name) == "label") kind = ColumnKind::groups;
  const NumberColumn numbers = read_numbers(values.texts, settings.decimal_mark);
  // An order that is given for another column must not turn these numbers into dates.
  const auto order = kind || !numbers.is_complete() ? settings.date_order : std::nullopt;
  const DateColumn dates = !kind || kind == ColumnKind::date ? read_dates(values.texts, order) : DateColumn();
  values.kind = kind ? *kind : guess_kind(values, numbers, dates);
  switch (values.kind) {
    case ColumnKind::groups:
      if (!kind) require_shared_values(values);
      number_the_groups(numbers, !kind, values);
      break;
    case ColumnKind::number:
      values.numbers = require_numbers(values, numbers);
      break;
    case ColumnKind::date:
      values.numbers = require_dates(values, dates);
      break;
  }
  return values;
}

}  // namespace infogeo::topics
