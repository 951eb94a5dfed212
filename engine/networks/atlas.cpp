#include "engine/networks/atlas.hpp"

#include "engine/io/array/result_writer.hpp"
#include "engine/networks/detail/charts.hpp"
#include "engine/networks/detail/reading.hpp"
#include "engine/networks/detail/tangent_source.hpp"
#include "engine/runtime/progress.hpp"
#include "engine/runtime/signals.hpp"

#include <fmt/format.h>
#include "kernels/core/error.hpp"

namespace infogeo::networks {
namespace {

/// From standard units to the features' own, with a common scale left out.
std::vector<float> relative_scales(const Scaling& scaling) {
  const double largest = std::ranges::max(scaling.scale);
  std::vector<float> scales;
  for (const double scale : scaling.scale)
    scales.push_back(scale > 0 ? static_cast<float>(scale / largest) : 0);
  return scales;
}

/// A constant column is ignored, so the codes are not sensitive to it.
std::vector<float> heeded_weights(const Model& model) {
  std::vector<float> weights = model.weights;
  const Block<float> first = model.architecture.part(weights.data(), 0).without_last_column();
  for (Index i = 0; i < first.rows; ++i) {
    for (Index j = 0; j < first.columns; ++j) first[i][j] *= model.encoding.input.scale[j] > 0 ? 1 : 0;
  }
  return weights;
}

Architecture encoder_for(AtlasSettings& settings, const Model& model) {
  settings.layer = settings.layer.value_or(model.code_layer());
  require_hidden_layer(model, *settings.layer, settings.network);
  Architecture encoder = model.architecture.first_layers(*settings.layer);
  const Index narrowest = std::ranges::min(encoder.widths);
  settings.count = settings.count.value_or(std::clamp<Index>(narrowest / 2, 1, 10));
  if (*settings.count > narrowest)
    throw InputError(fmt::format("{} has a width of {}, so it has no {} tangents\nLower {}.",
                                 settings.network, narrowest, *settings.count, key("count")));
  return encoder;
}

}  // namespace

void AtlasSettings::declare(SettingList& list) {
  list.argument("network", network, "A file from net pretrain or net train");
  list.argument("features", features, "An ARRAY or IDX file of examples");
  list.batch_axis(batch_axis, "examples");
  list.integer("count", count, {1, most_tangents}, "Tangents at each example")
      .by_default("10, or half the least width");
  list.integer("layer", layer, {1}, "The hidden layer of the codes; the first is 1")
      .by_default("an auto-encoder's middle, or the last");
  list.integer("iterations", iterations, {1, 1000},
               "Of the subspace iteration that finds the singular vectors");
  list.output(output, "The tangents and their /singular_values: .h5, .npy, .csv or .csv.gz").required();
}

AtlasResult write_atlas(AtlasSettings settings, Runtime& runtime) {
  const Ranks& ranks = runtime.ranks();
  const Model model = open_model(settings.network, runtime);
  const Architecture encoder = encoder_for(settings, model);
  const ExampleSource source =
      open_on_each(ranks, {settings.features, "", settings.batch_axis == BatchAxis::last}, model);
  const ArrayReader& features = source.features();
  require_own_order(features);
  std::unique_ptr<ResultWriter> writer;
  ranks.on_root([&] {
    Shape shape = features.item_shape();
    shape.insert(shape.begin(), *settings.count);
    writer = ResultWriter::open(
        settings.output, {settings.network, features.path()},
        {{source.rows()},
         {{"result", Element::float32, shape}, {"singular_values", Element::float32, {*settings.count}}},
         "item",
         features.ids(),
         recorded_settings(settings)});
  });

  Device& device = runtime.device();
  const Buffer<float> weights(device, heeded_weights(model));
  const std::vector<float> scales = relative_scales(model.encoding.input);
  Charts charts(encoder, *settings.count, settings.iterations, device);
  Upload<float> upload(device);
  Buffer<float> packed(device);
  const auto fetch = [&](Block<const float> block) {
    device.networks<float>().for_each_cell(
        cells::Scale<float>{{scratch_block(packed, block.rows, block.columns)}, 1, block});
    return packed.to_host();
  };
  const Index at_once =
      ceil_div(device.is_host() ? 1 << 21 : 1 << 25, charts.carried() * std::ranges::max(encoder.widths));
  Progress progress(runtime, "finding tangents", "examples", source.rows());
  for (const Range rows : turns_of(ranks, source.rows(), std::min<Index>(at_once, 4096))) {
    std::vector<float> tangents;
    std::vector<float> values;
    ranks.on_each([&] {
      throw_if_interrupted();
      if (rows.size() == 0) return;
      source.read<float>(rows, model.encoding, upload.stage(rows.size() * encoder.inputs(0)).data(), nullptr);
      tangents = fetch(
          charts.find_tangents({upload.send().data, rows.size(), encoder.inputs(0)}, weights.view().data));
      values = fetch(charts.values());
      const auto bad = std::ranges::find_if(values, [](float value) { return !std::isfinite(value); });
      if (bad != values.end())
        throw InputError(
            fmt::format("the network overflows on {}\nCheck its units.",
                        features.item_name(rows.first + (bad - values.begin()) / *settings.count)));
      for (auto row = tangents.begin(); row != tangents.end(); row += std::ssize(scales))
        std::ranges::transform(scales, std::span(row, scales.size()), row, std::multiplies());
    });
    tangents = ranks.gather(tangents);
    values = ranks.gather(values);
    ranks.on_root([&] {
      writer->append("result", tangents);
      writer->append("singular_values", values);
    });
    progress.update(rows.last);
  }
  ranks.on_root([&] { writer->finish(); });
  return {source.rows(), *settings.count};
}

}  // namespace infogeo::networks
