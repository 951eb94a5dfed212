#include "engine/topics/effects/covariate.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/io/errors.hpp"
#include "engine/io/text/line_reader.hpp"

namespace infogeo::topics {
namespace {

/// One of a column's distinct texts, which some documents in use have.
struct UsedValue {
  std::int32_t text;
  double number;
  Index documents;
};

/// The name of each value's level. Neighbours of one name share a level.
using LevelNames = std::vector<std::string>;

/// So many levels suit a figure, and leave each enough documents.
Index most_levels(Index documents) { return std::clamp<Index>(documents / 20, 4, 40); }

/// Each number by itself if there are few, or else bins of about as many documents each.
LevelNames name_bins(const std::vector<UsedValue>& values, Index documents) {
  Index distinct = 1;
  for (std::size_t i = 1; i < values.size(); ++i)
    distinct += values[i].number != values[i - 1].number ? 1 : 0;
  const Index bins = std::clamp<Index>(documents / 30, 3, 12);
  const Index per_bin =
      distinct <= std::max<Index>(most_levels(documents), 12) ? 1 : ceil_div(documents, bins);
  LevelNames names;
  Index in_bin = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    in_bin += values[i].documents;
    documents -= values[i].documents;
    const bool goes_on = documents > 0 && (in_bin < per_bin || 2 * documents < per_bin ||
                                           values[i + 1].number == values[i].number);
    if (goes_on) continue;
    const double least = values[names.size()].number;
    names.resize(i + 1, least == values[i].number ? fmt::format("{}", least)
                                                  : fmt::format("{} to {}", least, values[i].number));
    in_bin = 0;
  }
  return names;
}

struct Period {
  enum Unit { hour, day, week, month, quarter, year } unit;
  int years = 1;

  std::string name_at(double seconds) const {
    namespace chrono = std::chrono;
    const chrono::sys_seconds time{chrono::seconds(static_cast<Index>(seconds))};
    chrono::sys_days start = chrono::floor<chrono::days>(time);
    if (unit == week) start -= chrono::weekday(start) - chrono::Monday;
    const chrono::year_month_day date(start);
    const int y = static_cast<int>(date.year()) / years * years;
    const auto m = static_cast<unsigned>(date.month());
    const auto d = static_cast<unsigned>(date.day());
    switch (unit) {
      case hour:
        return fmt::format("{}-{:02}-{:02} {:02}:00", y, m, d,
                           chrono::floor<chrono::hours>(time - start).count());
      case day:
        return fmt::format("{}-{:02}-{:02}", y, m, d);
      case week:
        return fmt::format("week of {}-{:02}-{:02}", y, m, d);
      case month:
        return fmt::format("{}-{:02}", y, m);
      case quarter:
        return fmt::format("{}-Q{}", y, (m + 2) / 3);
      case year:
        break;
    }
    return years == 1 ? std::to_string(y) : fmt::format("{} to {}", y, y + years - 1);
  }
};

/// The shortest periods of the calendar of which not too many have documents.
LevelNames name_periods(const std::vector<UsedValue>& values, Index documents) {
  constexpr std::array<Period, 12> periods{{{Period::year, 500},
                                            {Period::year, 100},
                                            {Period::year, 50},
                                            {Period::year, 10},
                                            {Period::year, 5},
                                            {Period::year, 2},
                                            {Period::year},
                                            {Period::quarter},
                                            {Period::month},
                                            {Period::week},
                                            {Period::day},
                                            {Period::hour}}};
  const Index most = std::max<Index>(most_levels(documents), 12);
  LevelNames chosen;
  Index chosen_count = 0;
  for (const Period& period : periods) {
    LevelNames names;
    Index count = 0;
    for (std::size_t i = 0; i < values.size() && count <= most; ++i) {
      names.push_back(period.name_at(values[i].number));
      count += i == 0 || names[i] != names[i - 1] ? 1 : 0;
    }
    if (count > most) break;
    // Where shorter periods part no more dates, they are named by what the dates share: 2020, or 2020-03-04.
    const bool starts_periods = std::ranges::all_of(values, [&](const UsedValue& value) {
      return period.name_at(value.number) != period.name_at(value.number - 1);
    });
    if (count > chosen_count || period.unit != Period::hour) chosen = std::move(names);
    chosen_count = count;
    if (starts_periods && period.years == 1 && period.unit != Period::week) break;
  }
  return chosen;
}

std::vector<UsedValue> sort_used_values(const ColumnValues& column, const std::vector<bool>& is_used) {
  std::vector<UsedValue> values;
  for (std::int32_t text = 0; text < std::ssize(column.texts); ++text)
    values.push_back({text, column.numbers.empty() ? 0 : column.numbers[text], 0});
  for (std::size_t d = 0; d < is_used.size(); ++d) {
    if (is_used[d]) ++values[column.of_document[d]].documents;
  }
  std::erase_if(values, [](const UsedValue& value) { return value.documents == 0; });
  std::ranges::sort(values, {}, [&](const UsedValue& value) {
    return std::pair<double, std::string_view>(value.number, column.texts[value.text]);
  });
  const bool is_groups = column.kind == ColumnKind::groups;
  if (is_groups ? values.size() == 1 : values.front().number == values.back().number) {
    throw input_error("{} is '{}' in every document that can be used, so there is nothing to compare",
                      column.where, excerpt(column.texts[values[0].text]));
  }
  if (is_groups && std::ssize(values) > most_effect_terms) {
    throw input_error(
        "{} has {} groups, such as '{}', and the limit is {}\nMerge some, or choose another column.",
        column.where, values.size(), excerpt(column.texts[values[0].text]), most_effect_terms);
  }
  return values;
}

}  // namespace

Covariate make_covariate(const ColumnValues& values, const std::vector<bool>& is_used) {
  const std::vector<UsedValue> sorted = sort_used_values(values, is_used);
  const Index documents = std::ranges::count(is_used, true);
  LevelNames names;
  if (values.kind == ColumnKind::groups) {
    for (const UsedValue& value : sorted) names.push_back(values.texts[value.text]);
  } else {
    names = values.kind == ColumnKind::date ? name_periods(sorted, documents) : name_bins(sorted, documents);
  }

  Covariate covariate{values.name, values.kind};
  std::vector<std::int32_t> level_of_text(values.texts.size());
  double mean = 0;
  for (std::size_t i = 0; i < sorted.size(); ++i) {
    if (i == 0 || names[i] != names[i - 1]) covariate.levels.push_back({names[i]});
    level_of_text[sorted[i].text] = static_cast<std::int32_t>(covariate.levels.size() - 1);
    EffectLevel& level = covariate.levels.back();
    const auto weight = static_cast<double>(sorted[i].documents);
    level.documents += sorted[i].documents;
    level.position += (sorted[i].number - level.position) * (weight / static_cast<double>(level.documents));
    mean += sorted[i].number * weight / static_cast<double>(documents);
  }
  const double reach = std::max(mean - sorted.front().number, sorted.back().number - mean);
  for (std::size_t d = 0; d < is_used.size(); ++d) {
    const std::int32_t text = values.of_document[d];
    covariate.level.push_back(is_used[d] ? level_of_text[text] : 0);
    if (covariate.has_slope())
      covariate.value.push_back(is_used[d] ? (values.numbers[text] - mean) / reach : 0);
  }
  covariate.scale = values.kind == ColumnKind::date ? reach / seconds_per_year : reach;
  for (double place = 0; EffectLevel & level : covariate.levels) {
    if (values.kind == ColumnKind::groups) level.position = place++;
    if (values.kind == ColumnKind::date) level.position = 1970 + level.position / seconds_per_year;
  }
  return covariate;
}

}  // namespace infogeo::topics
