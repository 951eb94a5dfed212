#include "drivers/commands/topics/effects.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "drivers/commands/topics/commands.hpp"
#include "engine/io/array/result_writer.hpp"
#include "engine/io/byte_sink.hpp"
#include "engine/io/errors.hpp"

namespace infogeo::drivers {
namespace {

std::vector<std::string> repeated_values(const std::string& joined) {
  std::vector<std::string> values;
  for (const auto line : std::views::split(joined, '\n')) values.emplace_back(line.begin(), line.end());
  return values;
}

struct EffectsCommand {
  Source model;
  Source corpus;
  EffectFlags flags;
  Sink output;
  Sink prevalence;

  void declare(SettingList& list) {
    list.argument("model", model, "From 'lda train', 'hdp train' or 'topics sweep'");
    list.argument("corpus", corpus, "Documents with the model's vocabulary, and with labels or kept columns");
    list.include(flags).by_default("").required();
    list.output(output, "The differences and slopes with their 95% intervals, .csv or .csv.gz")
        .by_default("none");
    list.output("prevalence", prevalence,
                "The topics' mean proportions in each group, bin or period, .csv or .csv.gz")
        .by_default("none");
  }
};

Json with_interval(Json row, const topics::Interval& interval) {
  row.update({{"estimate", interval.estimate}, {"lower", interval.lower}, {"upper", interval.upper}});
  return row;
}

Json effects_json(const topics::Effects& effects) {
  Json columns = Json::array();
  for (const topics::ColumnEffects& column : effects.columns)
    columns.push_back(
        {{"name", column.name}, {"kind", name_of(column.kind)}, {"meaning", column.terms[0].meaning}});
  Json terms = Json::array();
  Json levels = Json::array();
  for (std::size_t k = 0; k < effects.topics.size(); ++k) {
    for (const topics::ColumnEffects& column : effects.columns) {
      for (const topics::EffectTerm& term : column.terms)
        terms.push_back(with_interval({{"topic", effects.topics[k]}, {"term", term.name}}, term.effects[k]));
      for (const topics::EffectLevel& level : column.levels) {
        levels.push_back(with_interval({{"topic", effects.topics[k]},
                                        {"column", column.name},
                                        {"value", level.name},
                                        {"position", level.position},
                                        {"documents", level.documents}},
                                       level.prevalence[k]));
      }
    }
  }
  return {{"documents", effects.documents},
          {"empty_documents", effects.empty_documents},
          {"missing_documents", effects.missing_documents},
          {"topics", effects.topics.size()},
          {"seeds", effects.seeds},
          {"columns", std::move(columns)},
          {"effects", std::move(terms)},
          {"prevalence", std::move(levels)}};
}

/// `rows` are objects with the same keys.
void write_effect_rows(const Json& rows, const OutputFile& output) {
  ByteSink csv(output);
  std::string line;
  const auto end_line = [&] {
    line.back() = '\n';
    csv.write(std::exchange(line, {}));
  };
  for (const auto& cell : rows[0].items()) line += cell.key() + ',';
  end_line();
  for (const Json& row : rows) {
    for (const Json& cell : row) {
      line +=
          cell.is_string() ? csv_field(cell.get<std::string>()) : fmt::format("{:.10g}", cell.get<double>());
      line += ',';
    }
    end_line();
  }
  csv.finish();
}

/// The effects whose intervals exclude 0 most clearly.
std::string clearest_effects(const topics::Effects& effects, const topics::ModelFile& model) {
  constexpr std::size_t most_shown = 20;
  std::vector<std::vector<std::string>> words(model.topics());
  for (topics::TopicSummary& summary : topics::summarise_topics(model, 4))
    words[summary.topic] = std::move(summary.words);
  std::vector<std::tuple<double, std::size_t, const topics::EffectTerm*>> clear;
  std::size_t all = 0;
  for (const topics::ColumnEffects& column : effects.columns) {
    for (const topics::EffectTerm& term : column.terms) {
      for (std::size_t k = 0; k < term.effects.size(); ++k, ++all) {
        const auto [estimate, lower, upper] = term.effects[k];
        if (lower > 0 || upper < 0) clear.emplace_back(-std::abs(estimate) / (upper - lower), k, &term);
      }
    }
  }
  std::ranges::stable_sort(clear, {}, [](const auto& effect) { return std::get<0>(effect); });
  std::string text =
      fmt::format("{} of the {} intervals exclude 0; by chance alone about {:.1f} would.{}\n", clear.size(),
                  all, 0.05 * static_cast<double>(all), clear.size() > most_shown ? " The clearest:" : "");
  TextTable table(3);
  table.add({"topic", "words", "term", "estimate", "lower", "upper"});
  for (const auto& [clarity, k, term] : clear | std::views::take(most_shown)) {
    const auto [estimate, lower, upper] = term->effects[k];
    table.add({std::to_string(effects.topics[k]),
               printable(fmt::format("{}", fmt::join(words[effects.topics[k]], " "))), printable(term->name),
               fmt::format("{:#.3g}", estimate), fmt::format("{:#.3g}", lower),
               fmt::format("{:#.3g}", upper)});
  }
  return clear.empty() ? text : text + table.text();
}

std::string describe_effects(const topics::Effects& effects) {
  std::string text = fmt::format("{} topics in {} documents; left out: {} empty, {} without a value.\n",
                                 effects.topics.size(), effects.documents, effects.empty_documents,
                                 effects.missing_documents);
  for (const topics::ColumnEffects& column : effects.columns) {
    const std::string read_as =
        column.kind == topics::ColumnKind::groups
            ? fmt::format("{} groups. An effect is a difference", column.levels.size())
            : fmt::format("{}s, from '{}' to '{}'. An effect is a change", column.kind,
                          column.levels.front().name, column.levels.back().name);
    text += printable(
        fmt::format("{}: {} in mean proportion, {}.", column.name, read_as, column.terms[0].meaning));
    text += '\n';
  }
  if (effects.columns.size() > 1) text += "Each column is adjusted for the others.\n";
  if (effects.seeds > 1)
    text += fmt::format("The 95% intervals include the spread of {} seeds.\n", effects.seeds);
  return text;
}

Report run_effects(const EffectsCommand& settings, Runtime& runtime) {
  const topics::EffectSettings columns = settings.flags.settings();
  std::optional<OutputFile> output;
  std::optional<OutputFile> prevalence;
  runtime.ranks().on_root([&] {
    const std::vector inputs{settings.model, settings.corpus};
    claim_topic_table(settings.output, inputs, output);
    if (settings.prevalence.empty()) return;
    if (!names_csv(settings.prevalence.label) || settings.prevalence.label == settings.output.label)
      throw input_error("{} needs a name of its own that ends in .csv or .csv.gz", key("prevalence"));
    Sink sink = settings.prevalence;
    sink.overwrite = settings.output.overwrite;
    prevalence.emplace(sink, inputs);
  });
  const topics::ModelFile model = open_topic_model(settings.model, runtime);
  const CorpusFile corpus = open_corpus_for(model, settings.corpus, runtime);
  const topics::Effects effects = topics::estimate_effects(model, corpus, columns, runtime);
  Report report{.warnings = effects.warnings};
  runtime.ranks().on_root([&] {
    report.json = effects_json(effects);
    report.text = describe_effects(effects) + clearest_effects(effects, model);
    if (output) write_effect_rows(report.json["effects"], *output);
    if (prevalence) write_effect_rows(report.json["prevalence"], *prevalence);
  });
  return report;
}

}  // namespace

Setting& EffectFlags::declare(SettingList& list) {
  Setting& columns =
      list.text("by", by, "COLUMN",
                "A column that the import kept, or 'label'. Several are adjusted for each other.")
          .repeatable()
          .by_default("none");
  list.text("as", as, "[COLUMN=]groups|number|date", "What the values of every column are, or of one")
      .repeatable()
      .by_default("what they look like; labels, and two numbers, are groups");
  list.choice("date-order", date_order, "The order of day, month and year in a date such as 3/4/20")
      .by_default("the only one that fits the column");
  list.choice("decimal", decimal, "A column's decimal mark; the other then marks thousands")
      .by_default("the only one that fits the column");
  return columns;
}

topics::EffectSettings EffectFlags::settings() const {
  topics::EffectSettings settings{.date_order = date_order};
  if (decimal) settings.decimal_mark = decimal == DecimalMark::comma ? ',' : '.';
  for (const std::string& name : repeated_values(by)) {
    if (std::ranges::count(settings.by, name, &topics::EffectColumn::name) == 0)
      settings.by.push_back({name});
  }
  for (const std::string& choice : repeated_values(as)) {
    const std::size_t mark = choice.rfind('=');
    const bool is_for_all = mark == std::string::npos;
    const auto kind = choice_named<topics::ColumnKind>(is_for_all ? choice : choice.substr(mark + 1));
    if (!kind) throw input_error("{} takes groups, number or date, and not '{}'", key("as"), choice);
    bool is_taken = false;
    for (topics::EffectColumn& column : settings.by) {
      if (!is_for_all && column.name != choice.substr(0, mark)) continue;
      if (!is_for_all || !column.kind) column.kind = kind;
      is_taken = true;
    }
    if (!is_taken)
      throw input_error("{} has '{}', but {} names no such column", key("as"), choice, key("by"));
  }
  return settings;
}

Command topics_effects_command() {
  return make_command("topics effects", "Measure how topics differ by group, by a number or over time",
                      "posts-model.h5 posts.h5 --by label -o effects.csv", run_effects);
}

}  // namespace infogeo::drivers
