#pragma once

// A corpus's column as groups, numbers or dates.

#include <cstdint>
#include <string>
#include <vector>

#include "engine/topics/effects.hpp"

namespace infogeo::topics {

/// Of all columns together.
constexpr Index most_effect_terms = 500;
constexpr double seconds_per_year = 365.2425 * 86400;

/// A column's distinct values, and which of them each document has.
struct ColumnValues {
  static constexpr std::int32_t missing = -1;

  std::string name;
  std::string where;  // for messages
  ColumnKind kind = ColumnKind::groups;
  std::vector<std::string> texts;
  std::vector<double> numbers;  // for each text, dates as seconds from 1970; empty for groups of text
  std::vector<std::int32_t> of_document;
};

/// Throws if a value does not fit the column's kind, or could be read in two ways.
ColumnValues read_column_values(const CorpusFile& corpus, const EffectColumn& column,
                                const EffectSettings& settings, std::vector<std::string>& warnings);

/// A column, as the documents that are used have it.
struct Covariate {
  std::string name;
  ColumnKind kind = ColumnKind::groups;
  std::vector<EffectLevel> levels;  // without their prevalence
  std::vector<std::int32_t> level;  // of each document
  /// Unless it is groups: each document's number less their mean, in units of `scale`, from -1 to 1.
  std::vector<double> value;
  double scale = 1;  // in years for dates

  bool has_slope() const { return kind != ColumnKind::groups; }
  Index terms() const { return has_slope() ? 1 : std::ssize(levels) - 1; }
};

/// Sorts the documents into groups, bins or periods. Throws if there is one value, or too many groups.
Covariate make_covariate(const ColumnValues& values, const std::vector<bool>& is_used);

}  // namespace infogeo::topics
