#include "engine/io/table/dates.hpp"

#include <re2/re2.h>
#include <unicode/resbund.h>

#include <algorithm>
#include <map>
#include <set>

#include "engine/io/text/numbers.hpp"
#include "engine/io/text/tokeniser.hpp"

namespace infogeo {
namespace {

constexpr int filler_word = 0;
constexpr int quarter_word = -1;

/// The words that a date may have: a month's number, or one of the two above.
std::map<std::string, int> list_date_words() {
  std::map<std::string, int> words{{"q", quarter_word}, {"sept", 9}};
  for (const bool months : {true, false}) {
    for (const char* language : {"en", "de", "fr", "es", "it", "pt", "nl", "sv", "da", "no", "fi", "pl", "ru",
                                 "tr", "ro", "hu", "el", "id"}) {
      for (const char* context : {"format", "stand-alone"}) {
        for (const char* width : {"wide", "abbreviated"}) {
          UErrorCode status = U_ZERO_ERROR;  // a failure leaves the list empty
          icu::ResourceBundle names(nullptr, language, status);
          for (const char* step :
               {"calendar", "gregorian", months ? "monthNames" : "dayNames", context, width})
            names = names.get(step, status);
          for (int i = 0; U_SUCCESS(status) != 0 && i < names.getSize(); ++i) {
            std::string name;
            names.getStringEx(i, status).toUTF8String(name);
            std::erase(name, '.');
            words.emplace(normalise(name), months ? i + 1 : filler_word);
          }
        }
      }
    }
  }
  for (const char* word : {"st",   "nd",    "rd", "th",   "of", "the", "at", "de", "er", "um", "tues",
                           "thur", "thurs", "г",  "года", "年", "月",  "日", "년", "월", "일"})
    words.emplace(word, filler_word);
  return words;
}

/// Takes the time of day out of `text`. Gives its seconds after midnight in UTC, if it is valid.
std::optional<int> take_time_of_day(std::string& text) {
  static const RE2 compact(R"(^(\d{8})t?(\d\d)(\d\d)(?:\d\d)?(z|[+-]\d+)?$)");
  static const RE2 clock(R"((?:t|,?\s)(\d\d?):(\d\d)(?::(\d\d)(?:[.,]\d+)?)?\s*(?:([ap])\.?m\.?)?)"
                         R"(\s*(?:(?:z|utc?|gmt|[ecmp][sd]t|[cemw]es?t|[bijk]st|msk|mes?z|uhr)\b)?)"
                         R"(\s*(?:([+-])(\d\d?):?(\d\d)?)?(?:\s*(?:utc|[(\[].*[)\]]))?)");
  RE2::Replace(&text, compact, R"(\1t\2:\3\4)");
  std::array<std::string, 7> parts;
  if (!RE2::PartialMatch(text, clock, parts.data(), &parts[1], &parts[2], &parts[3], &parts[4], &parts[5],
                         &parts[6]))
    return 0;
  RE2::Replace(&text, clock, " ");
  const auto part = [&](int i) { return parse_number<int>(parts[i]).value_or(0); };
  if (part(0) > 24 || part(1) > 59 || part(2) > 60) return std::nullopt;
  const int hour = parts[3].empty() ? part(0) : part(0) % 12 + (parts[3] == "p" ? 12 : 0);
  const int zone = (parts[4] == "-" ? -1 : 1) * (60 * part(5) + part(6));
  return 60 * (60 * hour + part(1) - zone) + part(2);
}

/// A date's numbers, before their order is known.
struct WrittenDate {
  std::array<std::string, 3> fields;
  bool is_fixed = false;  // as year, month and day, whatever the column's order
  bool has_dashes = false;
  bool may_lack_year = false;  // as in Mar-14
  int seconds = 0;
};

/// For a date whose month has a name, or is known from its quarter.
std::optional<WrittenDate> with_known_month(int month, const std::vector<std::string>& numbers,
                                            bool year_leads) {
  if (numbers.size() == 1)
    return WrittenDate{{numbers[0], std::to_string(month), "1"}, true, false, numbers[0].size() == 2};
  if (numbers.size() != 2) return std::nullopt;
  const int year = numbers[0].size() == 4 || (year_leads && numbers[1].size() < 4) ? 0 : 1;
  return WrittenDate{{numbers[year], std::to_string(month), numbers[1 - year]}, true};
}

std::optional<WrittenDate> with_numbers_alone(const std::vector<std::string>& numbers,
                                              std::optional<DateOrder> order) {
  if (numbers.empty() || numbers.size() > 3) return std::nullopt;
  const std::string& first = numbers[0];
  if (numbers.size() == 3) return WrittenDate{{first, numbers[1], numbers[2]}, first.size() == 4};
  if (first.size() == 4) return WrittenDate{{first, numbers.size() == 2 ? numbers[1] : "1", "1"}, true};
  if (numbers.size() == 2)
    return numbers[1].size() == 4 ? std::optional(WrittenDate{{numbers[1], first, "1"}, true}) : std::nullopt;

  // Without separators the year leads, unless another order is given.
  const bool has_century = first.starts_with("18") || first.starts_with("19") || first.starts_with("20");
  if (order && (first.size() == 6 || (first.size() == 8 && order != DateOrder::ymd)))
    return WrittenDate{{first.substr(0, 2), first.substr(2, 2), first.substr(4)}};
  if (!has_century || (first.size() != 6 && first.size() != 8)) return std::nullopt;
  return WrittenDate{{first.substr(0, 4), first.substr(4, 2), first.size() == 8 ? first.substr(6) : "1"},
                     true};
}

std::optional<WrittenDate> split_date(const std::string& cell, std::optional<DateOrder> order) {
  static const std::map<std::string, int> words = list_date_words();
  static const RE2 token(R"([\s,./'-]*(?:(\d+)|([\pL\pM]+))[\s,./'-]*)");
  static const RE2 month_and_short_year(R"(\pL+(?:-| ?')\d\d)");  // 'Mar 20' could be a day
  if (cell.size() > 100) return std::nullopt;
  std::string text = normalise(cell);
  const std::optional<int> seconds = take_time_of_day(text);

  std::vector<std::string> numbers;
  int month = 0;
  re2::StringPiece rest(text);
  for (std::string number, word; RE2::Consume(&rest, token, &number, &word);) {
    if (!number.empty()) {
      numbers.push_back(number);
      continue;
    }
    const auto found = words.find(word);
    if (found == words.end() || (found->second != filler_word && month != 0)) return std::nullopt;
    if (found->second != filler_word) month = found->second;
  }
  if (!rest.empty() || !seconds) return std::nullopt;
  if (month == quarter_word) {
    const auto quarter = std::ranges::find(numbers, 1U, &std::string::size);
    if (numbers.size() != 2 || quarter == numbers.end()) return std::nullopt;
    month = 3 * (quarter->front() - '0') - 2;
    numbers.erase(quarter);
  } else if (numbers.size() == 1 && numbers[0].size() == 2 && !RE2::FullMatch(text, month_and_short_year)) {
    return std::nullopt;
  }
  std::optional<WrittenDate> date = month == 0 ? with_numbers_alone(numbers, order)
                                               : with_known_month(month, numbers, order == DateOrder::ymd);
  if (date) {
    date->seconds = *seconds;
    date->has_dashes = text.find('-') != std::string::npos;
  }
  return date;
}

/// Year, month and day, of which the year may still have two digits.
std::optional<std::array<int, 3>> in_order(const std::optional<WrittenDate>& date, DateOrder order) {
  constexpr std::array<std::array<int, 3>, 3> places{{{2, 1, 0}, {2, 0, 1}, {0, 1, 2}}};
  if (!date) return std::nullopt;
  const auto [y, m, d] = places[static_cast<int>(date->is_fixed ? DateOrder::ymd : order)];
  const auto field = [&](int place) { return parse_number<int>(date->fields[place]).value_or(0); };
  const std::size_t digits = date->fields[y].size();
  const bool has_year = digits == 2 || (digits == 4 && field(y) >= 1000 && field(y) < 3000);
  if (!has_year || date->fields[m].size() > 2 || date->fields[d].size() > 2) return std::nullopt;
  const std::chrono::year year(digits == 2 ? 2000 + field(y) : field(y));
  if (!(year / field(m) / field(d)).ok()) return std::nullopt;
  return std::array{field(y), field(m), field(d)};
}

/// Years of two digits are read so that they span the shortest time, which ends between 1940 and 2039.
int last_year_of(const std::set<int>& short_years) {
  int last = *short_years.rbegin();
  int widest_gap = *short_years.begin() + 100 - last;
  for (auto year = short_years.begin(); std::next(year) != short_years.end(); ++year) {
    if (*std::next(year) - *year <= widest_gap) continue;
    widest_gap = *std::next(year) - *year;
    last = *year;
  }
  return last + (last < 40 ? 2000 : 1900);
}

using Times = std::vector<std::optional<std::chrono::sys_seconds>>;

Times times_in_order(const std::vector<std::optional<WrittenDate>>& dates, DateOrder order) {
  std::set<int> short_years;
  for (const auto& date : dates) {
    if (const auto ymd = in_order(date, order); ymd && (*ymd)[0] < 100) short_years.insert((*ymd)[0]);
  }
  const int last = short_years.empty() ? 0 : last_year_of(short_years);
  Times times;
  for (const auto& date : dates) {
    times.emplace_back();
    const auto ymd = in_order(date, order);
    if (!date || !ymd) continue;
    const auto [y, m, d] = *ymd;
    const std::chrono::sys_days day = std::chrono::year(y < 100 ? last - (last - y) % 100 : y) / m / d;
    times.back() = day + std::chrono::seconds(date->seconds);
  }
  return times;
}

/// Mar-14 is a month of 2014, unless such numbers run just as far as a month's days.
void drop_days_without_years(std::vector<std::optional<WrittenDate>>& dates) {
  int highest = 0;
  for (const auto& date : dates) {
    if (date && date->may_lack_year)
      highest = std::max(highest, parse_number<int>(date->fields[0]).value_or(0));
  }
  if (highest < 28 || highest > 31) return;
  for (auto& date : dates) {
    if (date && date->may_lack_year) date.reset();
  }
}

std::chrono::seconds span_of(Times times) {
  std::erase(times, std::nullopt);
  if (times.empty()) return {};
  const auto [first, last] = std::ranges::minmax(times);
  return last.value_or(std::chrono::sys_seconds()) - first.value_or(std::chrono::sys_seconds());
}

}  // namespace

DateColumn read_dates(std::span<const std::string> cells, std::optional<DateOrder> order) {
  std::vector<std::optional<WrittenDate>> dates;
  for (const std::string& cell : cells) dates.push_back(split_date(cell, order));
  drop_days_without_years(dates);
  DateColumn column{times_in_order(dates, order.value_or(DateOrder::dmy))};
  if (order) return column;

  const auto failures = [](const Times& times) { return std::ranges::count(times, Times::value_type()); };
  // 20-03-04 may start with its year. 20/03/04 and 20.03.04 may only if they would then span less time.
  const bool year_may_lead = std::ranges::any_of(
      dates, [](const auto& date) { return date && !date->is_fixed && date->has_dashes; });
  for (const DateOrder other : {DateOrder::mdy, DateOrder::ymd}) {
    Times times = times_in_order(dates, other);
    if (failures(times) < failures(column.times)) {
      column = {std::move(times)};
    } else if (failures(times) == failures(column.times) &&
               (other == DateOrder::mdy || year_may_lead || span_of(times) < span_of(column.times))) {
      const auto differs = std::ranges::mismatch(times, column.times).in1;
      if (differs != times.end()) column.ambiguous = differs - times.begin();
    }
  }
  return column;
}

}  // namespace infogeo
