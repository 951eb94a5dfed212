// Scores of data sets and of their embeddings.

#include "drivers/commands/embedding/commands.hpp"

#include "drivers/commands/array_report.hpp"
#include "engine/embedding/scores.hpp"
#include "engine/io/errors.hpp"
#include "engine/io/text/numbers.hpp"

namespace infogeo::drivers {
namespace {

using embedding::Cloud;

/// What the three commands share.
struct CloudSettings {
  Source points;
  std::optional<Index> neighbours;
  Sink output;
  ArraySettings arrays;

  void declare(SettingList& list, Index usual_neighbours, bool needs_output = false) {
    list.argument("points", points, "An array with a point in each row");
    Setting& path = list.output(output, "The results: .h5, .npy, .csv or .csv.gz");
    needs_output ? path.required() : path.by_default("none");
    list.integer("k", neighbours, {2, 1 << 16}, "How many neighbours a point sees")
        .by_default(fmt::format("{}, or all others", usual_neighbours));
    list.choice("precision", arrays.precision,
                "In which points are kept and neighbours are found, and of the result");
  }
};

/// Returns the perplexity that was asked for, which must be below k; or else `usual`.
double perplexity_for(std::optional<double> wanted, double usual, Index k) {
  if (wanted.value_or(usual) >= static_cast<double>(k))
    throw input_error("{} {} must be below the number of neighbours, {}", key("perplexity"), *wanted, k);
  return wanted.value_or(usual);
}

Report describe_cloud(const ArrayResult& array, Index k, const CloudSettings& settings, Runtime& runtime) {
  Report report = describe_array(array, settings.output, runtime);
  report.json["k"] = k;
  return report;
}

struct VolumeSettings {
  static constexpr Index usual_neighbours = 30;
  CloudSettings cloud;
  std::optional<double> perplexity;
  Source tau;  // or a number
  std::optional<Index> dimension;
  bool tensors = false;

  std::optional<double> common_tau() const { return parse_number<double>(tau.label()); }

  void declare(SettingList& list) {
    list.include(cloud, usual_neighbours, true);
    list.real("perplexity", perplexity, {1.001},
              "How many neighbours a point's distribution is in effect spread over")
        .by_default("1 + (k - 1) / 3");
    list.input("tau", tau, "VALUE|ARRAY", "In its place, what multiplies a point's squared distances")
        .by_default("none");
    list.integer("dimension", dimension, {1}, "The volume is that of this many of the metric's longest axes")
        .by_default("the least of 10, k - 1 and the points' own");
    list.flag("tensors", tensors, "Also write each point's /metric");
  }
};

/// Returns each point's tau, or nothing if they follow from the perplexity.
std::vector<double> given_scales(const VolumeSettings& settings, const Cloud& cloud, const Ranks& ranks) {
  if (settings.tau.empty()) return {};
  if (settings.perplexity) throw input_error("{} and {} do not go together", key("tau"), key("perplexity"));
  const std::optional<double> same = settings.common_tau();
  std::vector<double> scales(cloud.size(), same.value_or(0));
  if (!same) {
    const Items array(settings.tau, {.items = cloud.size()}, {}, ranks);
    if (array.size() != cloud.size())
      throw input_error("{} has {} values, but {} has {} points", array.array().name(), array.size(),
                        cloud.items().array().name(), cloud.size());
    array.pair_with(cloud.items(), true);
    array.read({0, array.size()}, scales.data());
  }
  for (Index i = 0; i < cloud.size(); ++i) {
    const bool usable = scales[i] > 0 && scales[i] < 1e80;
    if (!usable)
      throw input_error("{} is {} for {}, but it must be positive and finite", key("tau"), scales[i],
                        cloud.items().name_of(i));
  }
  return scales;
}

Report measure_volumes(const VolumeSettings& settings, Runtime& runtime) {
  const Cloud cloud(settings.cloud.points, settings.cloud.arrays, runtime);
  const Index k = cloud.neighbours_for(settings.cloud.neighbours, VolumeSettings::usual_neighbours);
  const Index width = cloud.width();
  const Index dimension = settings.dimension.value_or(std::min({Index{10}, k - 1, width}));
  if (dimension > std::min(k, width))
    throw input_error("{} {} is more than the {} neighbours or the {} columns of {}", key("dimension"),
                      dimension, k, width, cloud.items().array().name());
  const double perplexity = perplexity_for(settings.perplexity, 1 + static_cast<double>(k - 1) / 3, k);
  const std::vector<double> scales = given_scales(settings, cloud, runtime.ranks());
  std::vector<ResultPart> parts = {{"result", cloud.precision()}};
  if (settings.tensors) parts.push_back({"metric", cloud.precision(), {width, width}});
  const ResultLayout layout =
      layout_for(cloud.items(), parts, {}, provenance(settings, "embedding volume", {cloud.items()}));
  std::vector<Source> inputs = sources_of({cloud.items()});
  if (!scales.empty() && !settings.common_tau()) inputs.push_back(settings.tau);
  ResultStream stream(runtime, settings.cloud.output, inputs, layout);

  const embedding::NeighbourModel model(cloud, k, perplexity, scales);
  Index flat_points = 0;
  const Index entries = settings.tensors ? width * width : 0;
  const Index batch = runtime.threads() * std::min<Index>(256, ceil_div(1 << 20, entries + 1));
  stream.for_batches("measuring", cloud.size(), batch, [&](BatchRanges turn) {
    const embedding::Volumes volumes = model.volumes(turn.now, dimension, settings.tensors);
    flat_points += std::ranges::count(volumes.logarithms, -HUGE_VAL);
    stage_as(cloud.precision(), stream, "result", volumes.logarithms);
    if (settings.tensors) stage_as(cloud.precision(), stream, "metric", volumes.metrics);
  });
  stream.finish();
  if (const Index count = runtime.ranks().sum(flat_points); count > 0)
    runtime.warn(fmt::format(
        "the neighbours of {} points span fewer than {} dimensions, so their volume is 0; try a smaller {}",
        count, dimension, key("dimension")));
  return describe_cloud({cloud.size(), 0, result_shape(layout), cloud.precision()}, k, settings.cloud,
                        runtime);
}

struct InformationSettings {
  static constexpr Index usual_neighbours = 100;
  CloudSettings cloud;

  void declare(SettingList& list) { list.include(cloud, usual_neighbours); }
};

Report measure_information(const InformationSettings& settings, Runtime& runtime) {
  const Cloud cloud(settings.cloud.points, settings.cloud.arrays, runtime);
  const Index k = cloud.neighbours_for(settings.cloud.neighbours, InformationSettings::usual_neighbours);
  const ResultLayout layout = layout_for(cloud.items(), {{"result", cloud.precision()}}, {},
                                         provenance(settings, "embedding information", {cloud.items()}));
  ResultStream stream(runtime, settings.cloud.output, sources_of({cloud.items()}), layout);
  const Vector all = embedding::local_information(cloud, k);
  const double mean = all.mean();
  write_as(cloud.precision(), stream, "result", all);
  stream.finish({{"information", mean}});

  Report report =
      describe_cloud({cloud.size(), 0, result_shape(layout), cloud.precision()}, k, settings.cloud, runtime);
  report.json["information"] = mean;
  report.text += fmt::format("The locally accumulated information is {:.6g}, with {} neighbours.\n", mean, k);
  return report;
}

struct GapSettings {
  static constexpr Index usual_neighbours = 100;
  CloudSettings cloud;
  std::vector<Source> embeddings;
  std::optional<double> perplexity;
  double sharpest = 10;

  void declare(SettingList& list) {
    list.include(cloud, usual_neighbours);
    list.arguments("embeddings", embeddings, "Arrays with a row for each of those points");
    list.real("perplexity", perplexity, {1.001}, "Of each point's distributions at their broadest")
        .by_default("k / 2");
    list.real("sharpest", sharpest, {1.001, 100},
              "Their squared distances are multiplied by factors from 1 to this");
  }
};

Report measure_gaps(const GapSettings& settings, Runtime& runtime) {
  const Cloud data(settings.cloud.points, settings.cloud.arrays, runtime);
  const Index k = data.neighbours_for(settings.cloud.neighbours, GapSettings::usual_neighbours);
  const double perplexity = perplexity_for(settings.perplexity, std::max(static_cast<double>(k) / 2, 1.5), k);
  std::vector<Cloud> embeddings;
  std::vector<Items> inputs = {data.items()};
  for (const Source& source : settings.embeddings) {
    const Items& items =
        inputs.emplace_back(embeddings.emplace_back(source, settings.cloud.arrays, runtime).items());
    if (items.size() != data.size())
      throw input_error("{} has {} points, but {} has {}", items.array().name(), items.size(),
                        data.items().array().name(), data.size());
    if (!pair_rows(data.items().array().row_names(), items.array().row_names(), false).empty())
      throw input_error("{} has the ids of {} in another order\nPut them in the same order.",
                        items.array().name(), data.items().array().name());
  }
  const Index count = std::ssize(embeddings);
  ResultLayout layout{{count}, {{"result"}}, "item", {}, provenance(settings, "embedding gap", inputs)};
  for (const Cloud& embedding : embeddings) layout.ids.push_back(embedding.items().array().name());
  ResultStream stream(runtime, settings.cloud.output, sources_of(inputs), layout);

  const std::vector<double> gaps =
      embedding::embedding_gaps(data, embeddings, {k, perplexity, settings.sharpest});
  stream.write("result", gaps);
  stream.finish();

  Report report = describe_cloud({data.size(), 0, {count}}, k, settings.cloud, runtime);
  report.json["gaps"] = gaps;
  report.text += "         gap   per point  (smaller is better)\n";
  for (std::size_t i = 0; i < gaps.size(); ++i)
    report.text += fmt::format("{:12.6g}{:12.4g}  {}\n", gaps[i], gaps[i] / static_cast<double>(data.size()),
                               printable(settings.embeddings[i].label()));
  return report;
}

}  // namespace

std::vector<Command> embedding_commands() {
  return {
      make_command("embedding volume",
                   "Each point's log information volume: low for outliers, high for landmarks",
                   "features.csv -o volumes.csv", measure_volumes),
      make_command("embedding information",
                   "Locally accumulated information, a measure of a data set's complexity", "features.csv",
                   measure_information),
      make_command("embedding gap", "How far embeddings are from keeping the data's neighbourhoods",
                   "cov.h5 features.csv", measure_gaps),
  };
}

}  // namespace infogeo::drivers
