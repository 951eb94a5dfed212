#pragma once

// How the topics' prevalence differs by group, along a number or over time. docs/effects.md has the method.

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "engine/corpus/corpus_file.hpp"
#include "engine/io/table/dates.hpp"
#include "engine/runtime/runtime.hpp"
#include "engine/topics/model_file.hpp"

namespace infogeo::topics {

enum class ColumnKind { groups, number, date };
constexpr auto names_of(ColumnKind /*unused*/) { return std::array{"groups", "number", "date"}; }

struct EffectColumn {
  std::string name;                // a kept column, or "label"
  std::optional<ColumnKind> kind;  // by default, what its values are
};

struct EffectSettings {
  std::vector<EffectColumn> by;  // several are adjusted for each other
  std::optional<DateOrder> date_order;
  char decimal_mark = 0;  // '.' or ',', or 0 to tell from the values
};

/// An estimate with its 95% interval. All three are finite, and the interval need not be symmetric.
struct Interval {
  double estimate = 0;
  double lower = 0;
  double upper = 0;
};

/// A group's difference in mean proportion from the first group, or a slope.
struct EffectTerm {
  std::string name;               // "party=green", or for a slope the column's name
  std::string meaning;            // "against party=blue", "per year" or "per unit of age"
  std::vector<Interval> effects;  // for each of Effects::topics
};

/// A group, a bin of numbers or a period.
struct EffectLevel {
  std::string name;     // "green", "18 to 24" or "2020-03"
  double position = 0;  // a group's place from 0; else its documents' mean number, or mean date in years
  Index documents = 0;
  std::vector<Interval> prevalence;  // the mean proportion, from 0 to 1, for each of Effects::topics
};

struct ColumnEffects {
  std::string name;
  ColumnKind kind = ColumnKind::groups;
  std::vector<EffectTerm> terms;    // one for each group but the first, or the one slope
  std::vector<EffectLevel> levels;  // in order; not adjusted for other columns
};

struct Effects {
  std::vector<Index> topics;  // the model's topics in use, ascending
  std::vector<ColumnEffects> columns;
  Index documents = 0;                // that were used
  Index empty_documents = 0;          // left out
  Index missing_documents = 0;        // left out, since they have words but lack a value
  Index seeds = 0;                    // the runs of a consensus model, whose spread the intervals include
  std::vector<std::string> warnings;  // for the user
};

/// Throws if the columns cannot be used. It needs no model, so a long job can ask first. Collective.
void check_effect_columns(const CorpusFile& corpus, const EffectSettings& settings, Runtime& runtime);

/// The corpus must have the model's vocabulary. Collective; every rank gets the result.
Effects estimate_effects(const ModelFile& model, const CorpusFile& corpus, const EffectSettings& settings,
                         Runtime& runtime);

}  // namespace infogeo::topics
