
#include <map>
#include <set>

#include "drivers/commands/analysis/commands.hpp"
#include "drivers/commands/array_report.hpp"
#include "engine/data/formula.hpp"
#include "engine/data/items.hpp"
#include "engine/geometry/analysis/analysis.hpp"
#include "engine/io/errors.hpp"

namespace infogeo::drivers {
namespace {

using geometry::Domain;

/// What both commands take.
struct AdaptationSettings {
  Source source;
  Source target;
  Sink output;
  geometry::AdaptationOptions options;
  ArraySettings arrays;

  void declare_adaptation(SettingList& list) {
    list.choice("method", options.method,
                "Project on all subspaces along the geodesic, on some, or not at all");
    list.integer("dimension", options.dimension, {1}, "Of each domain's principal subspace")
        .by_default("20, or half the features");
    list.integer("steps", options.steps, {1, 1000},
                 "Between the sampled subspaces, from the source's to the target's");
    list.choice(
        "scaling", options.scaling,
        "Each domain's features get mean 0 and variance 1; histograms are first divided by their sums");
    list.include(arrays);
  }
};

/// If the features are a table, the column that `labels` names is left out. Collective.
Domain open_domain(const Source& features, const Source& labels, const AdaptationSettings& settings,
                   const Ranks& ranks) {
  return {Items(features, form_without(features, {labels}), settings.arrays, ranks), settings.options.scaling,
          settings.arrays, ranks};
}

struct AdaptClassifySettings : AdaptationSettings {
  Source labels;
  Source test_labels;
  Source examples;
  Source example_labels;
  Index neighbours = 1;

  void declare(SettingList& list) {
    list.argument("source", source, "A row of features for each item of one domain");
    list.argument("labels", labels, "Their classes");
    list.argument("target", target, "The items to classify, from the other domain");
    list.output(output, "Their classes: .h5, .npy, .csv or .csv.gz").by_default("none");
    list.input("test-labels", test_labels, "ARRAY", "Their true classes, for the accuracy")
        .by_default("none");
    list.input("examples", examples, "ARRAY", "Labelled items of the target domain, which vote too")
        .by_default("none");
    list.input("example-labels", example_labels, "ARRAY", "Their classes").by_default("none");
    list.integer("k", neighbours, {1, 1 << 20}, "How many neighbours vote");
    declare_adaptation(list);
  }
};

/// The labels of the domains' good items, end to end, with the classes that any of them has.
Labels labels_of_voters(const std::vector<std::pair<const Labels*, const Domain*>>& groups) {
  Labels all{groups[0].first->source};
  std::set<std::string> names;
  for (const auto& [labels, domain] : groups) {
    names.insert(labels->names.begin(), labels->names.end());
    all.are_numbers &= labels->are_numbers;
  }
  all.names.assign(names.begin(), names.end());
  if (all.are_numbers)
    std::ranges::sort(all.names, {}, [](const std::string& name) { return std::stoll(name); });
  std::map<std::string, std::int32_t> codes;
  for (const std::string& name : all.names) codes.emplace(name, codes.size());
  for (const auto& [labels, domain] : groups) {
    for (const Index place : domain->good.places)
      all.codes.push_back(codes[labels->names[labels->codes[place]]]);
  }
  return all;
}

Report run_adapt_classify(const AdaptClassifySettings& settings, Runtime& runtime) {
  if (settings.output.empty() && settings.test_labels.empty())
    throw input_error("{} is needed for the classes, or {} for the accuracy", key("output"),
                      key("test-labels"));
  if (settings.examples.empty() != settings.example_labels.empty())
    throw input_error("{} and {} go together", key("examples"), key("example-labels"));
  const Ranks& ranks = runtime.ranks();
  Domain source = open_domain(settings.source, settings.labels, settings, ranks);
  Domain target = open_domain(settings.target, settings.test_labels, settings, ranks);
  source.items.require_like(target.items);
  const std::optional<Labels> labels = labels_of(source.items, settings.labels, ranks);
  const std::optional<Labels> truth = labels_of(target.items, settings.test_labels, ranks);
  if (!labels) throw InputError("the source's labels are needed");
  Labels voters = labels_of_voters({{&*labels, &source}});
  Matrix example_rows;
  if (!settings.examples.empty()) {
    const Domain examples = open_domain(settings.examples, settings.example_labels, settings, ranks);
    source.items.require_like(examples.items);
    const std::optional<Labels> more = labels_of(examples.items, settings.example_labels, ranks);
    geometry::require_related(more, *labels);
    if (more) voters = labels_of_voters({{&*labels, &source}, {&*more, &examples}});
    example_rows = examples.good.rows;
  }
  geometry::require_related(truth, voters);
  const Index kept = settings.neighbours;
  if (kept > std::ssize(voters.codes))
    throw input_error("there are {} labelled items, too few for {} {}", voters.codes.size(), key("k"), kept);
  geometry::PredictionFile file(layout_for(target.items, {}, settings.arrays,
                                           provenance(settings, "adapt", {source.items, target.items})),
                                voters, "", settings.output,
                                {settings.source, settings.labels, settings.target, settings.test_labels,
                                 settings.examples, settings.example_labels},
                                runtime);

  const geometry::Predictions predictions = classify_adapted(
      std::move(source), std::move(target), example_rows, voters.codes, kept, settings.options, runtime);
  geometry::ClassifyResult result{
      {std::ssize(predictions.classes), std::ssize(predictions.bad), file.shape()}, voters.names};
  if (truth) result.score = score_of(predictions, voters, *truth, [](Index item) { return item; });
  file.write(predictions, {}, result.score);
  return describe_predictions(result, settings.output, runtime);
}

struct AdaptTransformSettings : AdaptationSettings {
  void declare(SettingList& list) {
    list.argument("source", source, "A row of features for each item of one domain");
    list.argument("target", target, "The same features in the other domain");
    list.output(output,
                "The target's new features, the /source's, and the /map to them: .h5, .npy, .csv or .csv.gz")
        .required();
    declare_adaptation(list);
  }
};

ArrayResult adapt_features(const AdaptTransformSettings& settings, Runtime& runtime) {
  const Ranks& ranks = runtime.ranks();
  Domain source = open_domain(settings.source, {}, settings, ranks);
  Domain target = open_domain(settings.target, {}, settings, ranks);
  source.items.require_like(target.items);
  Matrix map;
  ranks.on_each([&] { map = adapt_domains(source, target, settings.options); });

  const Element precision = result_precision(settings.arrays, {source.items, target.items});
  std::vector<ResultPart> parts = {
      {"result", precision, {target.good.rows.cols()}},
      {"source", precision, {source.items.size(), target.good.rows.cols()}, false}};
  if (map.size() > 0) parts.push_back({"map", precision, {map.rows(), map.cols()}, false});
  const ResultLayout layout = layout_for(target.items, parts, settings.arrays,
                                         provenance(settings, "adapt", {source.items, target.items}));
  ResultStream stream(runtime, settings.output, sources_of({source.items, target.items}), layout);
  write_as(precision, stream, "result", with_gaps(target.good.rows, target.good.places, target.items.size()));
  write_as(precision, stream, "source", with_gaps(source.good.rows, source.good.places, source.items.size()));
  if (map.size() > 0) write_as(precision, stream, "map", flat(map));
  if (settings.arrays.skips_bad_items()) stream.write_status("status", target.items.size(), target.good.bad);
  stream.finish();
  return {target.items.size(), std::ssize(target.good.bad), result_shape(layout), precision, std::nullopt};
}

}  // namespace

std::vector<Command> adapt_commands() {
  return {
      make_command("adapt classify", "Classify items of one domain with labels from another",
                   "source.h5 cov.h5:/labels target.h5 -o adapted.csv", run_adapt_classify),
      make_command("adapt transform", "Features that two domains share, for any classifier",
                   "source.h5 target.h5 --method sampled -o shared.h5",
                   write_array<AdaptTransformSettings, adapt_features>),
  };
}

}  // namespace infogeo::drivers
