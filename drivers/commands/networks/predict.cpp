// net predict and net atlas, which stream examples through a trained network.

#include <algorithm>

#include "drivers/commands/networks/commands.hpp"
#include "engine/io/errors.hpp"
#include "engine/networks/atlas.hpp"
#include "engine/networks/prediction.hpp"
#include "engine/networks/tangent_source.hpp"

namespace infogeo::drivers {
namespace {

using networks::ExampleSource;
using networks::Model;

void require_hidden_layer(const Model& model, Index layer, const Source& network) {
  if (layer < 1 || layer >= model.architecture.layers())
    throw input_error("{} has {} hidden layers, so it has no codes in layer {}", network,
                      model.architecture.layers() - 1, std::max<Index>(layer, 1));
}

struct PredictSettings {
  ReadingSettings reading;
  std::optional<Index> layer;
  Sink output;

  void declare(SettingList& list) {
    list.include(reading);
    list.integer("layer", layer, {1}, "Give the codes of this hidden layer instead; the first is 1")
        .by_default("none");
    list.output(output, "The predictions: .h5, .npy, .csv or .csv.gz").required();
  }
};

Report predict_with_network(const PredictSettings& settings, Runtime& runtime) {
  const Ranks& ranks = runtime.ranks();
  const ReadingSettings& reading = settings.reading;
  const Model model = open_model(reading.network, runtime);
  if (settings.layer) require_hidden_layer(model, *settings.layer, reading.network);
  const ExampleSource source =
      open_on_each(ranks, {reading.features, {}, reading.batch_axis == BatchAxis::last}, model);
  const bool in_floats = wants_floats(reading.precision, source.features().precision());
  ResultLayout layout = prediction_layout(model, source.features(), settings.layer,
                                          in_floats ? Element::float32 : Element::float64);
  layout.attributes = recorded_settings(settings);
  ResultStream stream(runtime, settings.output, {reading.network, source.features().file()},
                      std::move(layout));
  (in_floats ? networks::predict<float> : networks::predict<double>)(model, source, settings.layer, stream,
                                                                     runtime);
  stream.finish();
  return {{{"output", settings.output.label}, {"examples", source.rows()}},
          fmt::format("Wrote {}: predictions for {} examples\n", settings.output.label, source.rows())};
}

struct AtlasSettings {
  Source network;
  Source features;
  BatchAxis batch_axis = BatchAxis::first;
  std::optional<Index> count;
  std::optional<Index> layer;
  Index iterations = 3;
  Sink output;

  void declare(SettingList& list) {
    list.argument("network", network, "A file from net pretrain or net train");
    list.argument("features", features, "An ARRAY or IDX file of examples");
    list.batch_axis(batch_axis, "examples");
    list.integer("count", count, {1, networks::most_tangents}, "Tangents at each example")
        .by_default("10, or half the least width");
    list.integer("layer", layer, {1}, "The hidden layer of the codes; the first is 1")
        .by_default("an auto-encoder's middle, or the last");
    list.integer("iterations", iterations, {1, 1000},
                 "Of the subspace iteration that finds the singular vectors");
    list.output(output, "The tangents and their /singular_values: .h5, .npy, .csv or .csv.gz").required();
  }
};

void complete_atlas(AtlasSettings& settings, const Model& model) {
  settings.layer = settings.layer.value_or(model.code_layer());
  require_hidden_layer(model, *settings.layer, settings.network);
  const Index narrowest = std::ranges::min(model.architecture.first_layers(*settings.layer).widths);
  settings.count = settings.count.value_or(std::clamp<Index>(narrowest / 2, 1, 10));
  if (*settings.count > narrowest)
    throw input_error("{} has a width of {}, so it has no {} tangents\nLower {}.", settings.network,
                      narrowest, *settings.count, key("count"));
}

Report chart_examples(const AtlasSettings& given, Runtime& runtime) {
  AtlasSettings settings = given;
  const Ranks& ranks = runtime.ranks();
  const Model model = open_model(settings.network, runtime);
  complete_atlas(settings, model);
  const ExampleSource source =
      open_on_each(ranks, {settings.features, {}, settings.batch_axis == BatchAxis::last}, model);
  const ArrayReader& features = source.features();
  networks::require_own_order(features);
  Shape shape = features.item_shape();
  shape.insert(shape.begin(), *settings.count);
  ResultStream stream(
      runtime, settings.output, {settings.network, features.file()},
      {{source.rows()},
       {{"result", Element::float32, shape}, {"singular_values", Element::float32, {*settings.count}}},
       "item",
       features.ids(),
       recorded_settings(settings)});
  write_atlas(model, source, {*settings.layer, *settings.count, settings.iterations}, stream, runtime);
  stream.finish();
  return {{{"output", settings.output.label}, {"examples", source.rows()}, {"tangents", *settings.count}},
          fmt::format("Wrote {}: {} tangents at each of {} examples\n", settings.output.label,
                      *settings.count, source.rows())};
}

}  // namespace

Command net_predict_command() {
  return make_command("net predict", "Give a network's predictions", "net.h5 table.csv -o predictions.csv",
                      predict_with_network);
}

Command net_atlas_command() {
  return make_command("net atlas", "Find the data's tangents at each example, from an encoder",
                      "encoder.h5 images.h5 -o atlas.h5", chart_examples);
}

}  // namespace infogeo::drivers
