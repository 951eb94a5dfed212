#include <fmt/format.h>

#include <set>

#include "engine/data/formula.hpp"
#include "engine/data/table_columns.hpp"
#include "engine/data/whole_array.hpp"
#include "engine/geometry/analysis/flow.hpp"
#include "engine/geometry/detail/neighbours.hpp"
#include "engine/geometry/detail/prediction_file.hpp"
#include "engine/geometry/shapes/manifold.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::geometry {
namespace {

/// An array of features, a row for each item. Collective.
struct FeatureTable {
  FeatureTable(const std::string& specification, const std::string& labels, const AdaptationSettings& flow,
               const ArraySettings& arrays, const Ranks& ranks)
      : items(specification, form_without(specification, {labels}), arrays, ranks),
        good(items, arrays, ranks) {
    for (Index i = 0; flow.scaling == "histogram" && i < good.rows.rows(); ++i) {
      if (good.rows.row(i).minCoeff() < 0)
        throw InputError(items.name_of(good.places[i]) + " has a negative value, so it is no histogram");
      if (const double sum = good.rows.row(i).sum(); sum > 0) good.rows.row(i) /= sum;
    }
  }

  Domain domain() const { return {items.array().name(), good.rows, items.epsilon<double>()}; }

  Items items;
  WholeArray good;
};

/// The labels of the good items of both, with the classes of either.
Labels labels_of_voters(const std::vector<std::pair<const Labels*, const FeatureTable*>>& groups) {
  Labels all{groups[0].first->source};
  std::set<std::string> names;
  for (const auto& [labels, table] : groups) {
    names.insert(labels->names.begin(), labels->names.end());
    all.are_numbers &= labels->are_numbers;
  }
  all.names.assign(names.begin(), names.end());
  if (all.are_numbers)
    std::ranges::sort(all.names, {}, [](const std::string& name) { return std::stoll(name); });
  std::map<std::string, std::int32_t> codes;
  for (const std::string& name : all.names) codes.emplace(name, codes.size());
  for (const auto& [labels, table] : groups) {
    for (const Index place : table->good.places)
      all.codes.push_back(codes[labels->names[labels->codes[place]]]);
  }
  return all;
}

Matrix stacked(const Matrix& top, const Matrix& bottom) {
  Matrix both(top.rows() + bottom.rows(), top.cols());
  both.topRows(top.rows()) = top;
  if (bottom.size() > 0) both.bottomRows(bottom.rows()) = bottom;
  return both;
}

/// Ranks share out the queries. Collective.
Neighbours<double> nearest_rows(const Matrix& queries, const Matrix& voters, Index kept, Runtime& runtime) {
  const Ranks& ranks = runtime.ranks();
  const auto space = euclidean_space(voters.cols(), "the features", runtime);
  Neighbours<double> mine;
  ranks.on_each([&] {
    const auto hold = [](HeldPoints<double>& held, const Matrix& rows) {
      const Vector values = flat(rows);
      held.assign({values.data(), static_cast<std::size_t>(values.size())});
    };
    HeldPoints<double> candidates(*space, runtime.device());
    HeldPoints<double> batch(*space, runtime.device());
    hold(candidates, voters);
    TiledDistances<double> tiles(*space, runtime);
    const Range share = Range{0, queries.rows()}.piece(ranks.rank(), ranks.size());
    const Index step = tiles.queries_for(voters.rows(), kept);
    for (Index first = share.first; first < share.last; first += step) {
      hold(batch, queries.middleRows(first, std::min(step, share.last - first)));
      const Neighbours<double> found = tiles.nearest(batch.all(), candidates, kept);
      mine.distances.insert(mine.distances.end(), found.distances.begin(), found.distances.end());
      mine.indices.insert(mine.indices.end(), found.indices.begin(), found.indices.end());
    }
  });
  return {ranks.join(mine.distances), ranks.join(mine.indices)};
}

}  // namespace

void AdaptSettings::declare(SettingList& list) {
  list.argument("source", source, "A row of features for each item of one domain");
  list.argument("target", target, "The same features in the other domain");
  list.output(output,
              "The target's new features, the /source's, and the /map to them: .h5, .npy, .csv or .csv.gz")
      .required();
  list.include(flow);
  list.include(arrays);
}

void AdaptClassifySettings::declare(SettingList& list) {
  list.argument("source", source, "A row of features for each item of one domain");
  list.argument("labels", labels, "Their classes");
  list.argument("target", target, "The items to classify, from the other domain");
  list.output(output, "Their classes: .h5, .npy, .csv or .csv.gz").by_default("none");
  list.text("test-labels", test_labels, "ARRAY", "Their true classes, for the accuracy").by_default("none");
  list.text("examples", examples, "ARRAY", "Labelled items of the target domain, which vote too")
      .by_default("none");
  list.text("example-labels", example_labels, "ARRAY", "Their classes").by_default("none");
  list.integer("k", neighbours, {1, 1 << 20}, "How many neighbours vote");
  list.include(flow);
  list.include(arrays);
}

ArrayResult adapt_features(const AdaptSettings& settings, Runtime& runtime) {
  const Ranks& ranks = runtime.ranks();
  const FeatureTable source(settings.source, "", settings.flow, settings.arrays, ranks);
  const FeatureTable target(settings.target, "", settings.flow, settings.arrays, ranks);
  source.items.require_like(target.items);
  Domain from = source.domain();
  Domain to = target.domain();
  Matrix map;
  ranks.on_each([&] { map = adapt_domains(from, to, settings.flow); });

  const Element precision = result_precision(settings.arrays, {source.items, target.items});
  std::vector<ResultPart> parts = {{"result", precision, {to.rows.cols()}},
                                   {"source", precision, {source.items.size(), to.rows.cols()}, false}};
  if (map.size() > 0) parts.push_back({"map", precision, {map.rows(), map.cols()}, false});
  const ResultLayout layout = layout_for(target.items, parts, settings.arrays,
                                         provenance(settings, "adapt", {source.items, target.items}));
  ResultStream stream(runtime, settings.output, paths_of({source.items, target.items}), layout);
  write_as(precision, stream, "result", with_gaps(to.rows, target.good.places, target.items.size()));
  write_as(precision, stream, "source", with_gaps(from.rows, source.good.places, source.items.size()));
  if (map.size() > 0) write_as(precision, stream, "map", flat(map));
  if (settings.arrays.skips_bad_items()) stream.write_status("status", target.items.size(), target.good.bad);
  stream.finish();
  return {target.items.size(), std::ssize(target.good.bad), result_shape(layout), precision, std::nullopt};
}

ClassifyResult classify_adapted(const AdaptClassifySettings& settings, Runtime& runtime) {
  if (settings.output.label.empty() && settings.test_labels.empty())
    throw InputError(fmt::format("{} is needed for the classes, or {} for the accuracy", key("output"),
                                 key("test-labels")));
  if (settings.examples.empty() != settings.example_labels.empty())
    throw InputError(fmt::format("{} and {} go together", key("examples"), key("example-labels")));
  const Ranks& ranks = runtime.ranks();
  const FeatureTable source(settings.source, settings.labels, settings.flow, settings.arrays, ranks);
  const FeatureTable target(settings.target, settings.test_labels, settings.flow, settings.arrays, ranks);
  source.items.require_like(target.items);
  const std::optional<Labels> labels = labels_of(source.items, settings.labels, ranks);
  const std::optional<Labels> truth = labels_of(target.items, settings.test_labels, ranks);
  if (!labels) throw InputError("the source's labels are needed");
  Labels voters = labels_of_voters({{&*labels, &source}});
  Domain from = source.domain();
  Domain to = target.domain();
  if (!settings.examples.empty()) {
    const FeatureTable examples(settings.examples, settings.example_labels, settings.flow, settings.arrays,
                                ranks);
    source.items.require_like(examples.items);
    const std::optional<Labels> more = labels_of(examples.items, settings.example_labels, ranks);
    require_related(more, *labels);
    if (more) voters = labels_of_voters({{&*labels, &source}, {&*more, &examples}});
    to.rows = stacked(to.rows, examples.good.rows);
  }
  require_related(truth, voters);
  const Index kept = settings.neighbours;
  if (kept > std::ssize(voters.codes))
    throw InputError(
        fmt::format("there are {} labelled items, too few for {} {}", voters.codes.size(), key("k"), kept));
  PredictionFile file(layout_for(target.items, {}, settings.arrays,
                                 provenance(settings, "adapt", {source.items, target.items})),
                      voters, "", settings.output,
                      given({settings.source, settings.labels, settings.target, settings.test_labels,
                             settings.examples, settings.example_labels}),
                      runtime);

  ranks.on_each([&] { adapt_domains(from, to, settings.flow); });
  const Index asked = std::ssize(target.good.places);
  const Neighbours<double> nearest = nearest_rows(
      to.rows.topRows(asked), stacked(from.rows, to.rows.bottomRows(to.rows.rows() - asked)), kept, runtime);
  Predictions predictions{std::vector<std::int32_t>(target.items.size(), -1),
                          std::vector<double>(target.items.size(), NAN), target.good.bad};
  std::vector<std::int32_t> votes;
  for (Index i = 0; const Index place : target.good.places) {
    if (!std::isfinite(nearest.distances[i * kept]))
      throw InputError(fmt::format("the distances from {} overflow", target.items.name_of(place)));
    predictions.classes[place] =
        count_votes(std::span(nearest.indices).subspan(i * kept, kept), voters.codes, votes);
    predictions.distances[place] = nearest.distances[i++ * kept];
  }
  ClassifyResult result{{target.items.size(), std::ssize(predictions.bad), file.shape()}, voters.names};
  if (truth) result.score = score_of(predictions, voters, *truth, [](Index item) { return item; });
  file.write(predictions, {}, result.score);
  return result;
}

}  // namespace infogeo::geometry
