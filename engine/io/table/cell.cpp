#include "engine/io/table/cell.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <limits>

#include "engine/io/errors.hpp"
#include "engine/io/text/line_reader.hpp"
#include "engine/io/text/numbers.hpp"
#include "engine/io/text/tokeniser.hpp"

namespace infogeo {

std::optional<double> cell_number(std::string_view text) {
  if (const auto plain = parse_number<double>(text)) return plain;
  if (text.size() > 400) return std::nullopt;
  std::string spelt = normalise(trim(text));
  if (spelt == "true" || spelt == "false") return spelt == "true" ? 1 : 0;
  if (spelt == "na") return std::numeric_limits<double>::quiet_NaN();
  if (!is_ascii(text) && !text.starts_with("\u2212")) return std::nullopt;  // 10 to the 2 is not 102
  if (spelt.starts_with("\u2212")) spelt.replace(0, 3, "-");
  if (spelt.starts_with('+') && !spelt.starts_with("+-")) spelt.erase(0, 1);
  if (spelt.ends_with(',')) return std::nullopt;
  std::ranges::replace(spelt, ',', '.');
  if (const std::size_t point = spelt.find('.'); point != std::string::npos) {
    std::ranges::replace(spelt, 'd', 'e');
    // Fortran drops the E from an exponent of three digits.
    const std::size_t sign = spelt.find_first_of("e+-", point);
    if (sign != std::string::npos && sign + 4 == spelt.size() && spelt[sign] != 'e') spelt.insert(sign, "e");
  }
  return parse_number<double>(spelt);
}

bool is_missing(std::string_view text) {
  constexpr std::array<std::string_view, 15> marks = {"#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "",
                                                      "NA",      "N/A",     "n/a",   "#N/A",  "<NA>",
                                                      "nan",     "NaN",     "NAN",   "null",  "NULL"};
  return std::ranges::count(marks, text) > 0;
}

bool is_word(std::string_view text) {
  const std::size_t start = text.find_first_not_of("+-.($?");
  return start != std::string_view::npos && (text[start] < '0' || text[start] > '9') && text[0] != '#' &&
         !cell_number(text) && !is_missing(text) && text != "None";
}

std::string without_thousands(std::string_view text, char mark) {
  std::string plain(text);
  const std::size_t start = text.starts_with('-') || text.starts_with('+') ? 1 : 0;
  const std::size_t end = std::min(text.find(mark == '.' ? ',' : '.'), text.size());
  if (end <= start || text[start] == '0' || text[start] == mark) return plain;
  for (std::size_t at = start; at < end; ++at) {
    if ((end - at) % 4 == 0 ? text[at] != mark : text[at] < '0' || text[at] > '9') return plain;
  }
  std::erase(plain, mark);
  return plain;
}

// Semicolons separate cells where commas mark decimals.
DecimalMarks::DecimalMarks(char separator, char thousands)
    : point_{thousands == ',' || separator != ';'},
      comma_{thousands == '.' || separator == ';'},
      thousands_(thousands) {}

void DecimalMarks::see(std::string_view number, Index row) {
  const std::size_t at = number.find_first_of(".,");
  if (at == std::string_view::npos) return;
  Mark& mark = number[at] == '.' ? point_ : comma_;
  if (!mark.first_row) mark.first_row = row;
  mark.is_decimal = mark.is_decimal || without_thousands(number, number[at]) == number;
}

std::optional<Index> DecimalMarks::row_in_doubt() const {
  if (thousands_ != 0) return (thousands_ == '.' ? point_ : comma_).first_row;
  if (comma_.first_row && (point_.first_row || !comma_.is_decimal)) return comma_.first_row;
  return point_.is_decimal ? std::nullopt : point_.first_row;
}

Headings::Headings(std::string table, std::vector<std::string> names)
    : table_(std::move(table)), names_(std::move(names)) {
  for (Index column = 0; column < std::ssize(names_); ++column) {
    if (!names_[column].empty()) places_.emplace(folded(names_[column]), column);
  }
}

std::optional<Index> Headings::find(const std::string& name) const {
  const auto [first, last] = places_.equal_range(folded(name));
  std::vector<Index> found;
  for (auto alike = first; alike != last; ++alike) found.push_back(alike->second);
  if (found.empty()) return std::nullopt;
  if (found.size() > 1) std::erase_if(found, [&](Index column) { return names_[column] != name; });
  if (found.size() != 1)
    throw input_error("{} has several columns called '{}'\nRename all but one.", table_, excerpt(name));
  return found[0];
}

Index Headings::require(const std::string& name) const {
  if (const std::optional<Index> column = find(name)) return *column;
  if (places_.empty())
    throw input_error("{} has no header, so no column '{}'\nPut a line of names above the values.", table_,
                      excerpt(name));
  throw input_error("{} has no column '{}'\nIt has {}.", table_, excerpt(name), listed());
}

Index Headings::chosen(const std::string& name) const {
  const Index number = parse_number<Index>(name).value_or(0);
  // Under headings that are numbers themselves, a place would be mistaken for one.
  const bool is_place =
      number >= 1 && number <= std::ssize(names_) && !find(name) && !parse_number<Index>(names_[number - 1]);
  return is_place ? number - 1 : require(name);
}

std::string Headings::listed() const {
  constexpr std::size_t most = 20;
  std::vector<std::string> shown;
  for (const std::string& name : names_) {
    shown.push_back(shown.size() < most ? "'" + excerpt(name) + "'" : "...");
    if (shown.size() > most) break;
  }
  return fmt::format("{}", fmt::join(shown, ", "));
}

std::string folded(std::string_view heading) { return std::string(trim(normalise(heading.substr(0, 1024)))); }

}  // namespace infogeo
