#include "engine/networks/prediction.hpp"

#include "engine/io/errors.hpp"
#include "engine/io/text/numbers.hpp"

namespace infogeo::networks {
namespace {

template <class Real>
void to_own_units(const Scaling& scaling, std::span<Real> means) {
  const std::size_t width = scaling.scale.size();
  for (std::size_t k = 0; k < means.size(); ++k)
    means[k] = static_cast<Real>(scaling.offset[k % width] + scaling.scale[k % width] * means[k]);
}

template <class Real>
void stage_labels(const Model& model, std::span<Real> probabilities, ResultStream& stream) {
  const Encoding& encoding = model.encoding;
  if (encoding.classes.empty()) {
    std::ranges::transform(probabilities,
                           stream.stage<std::int64_t>("result", std::ssize(probabilities)).begin(),
                           [](Real probability) { return 2 * probability > 1 ? 1 : 0; });
    return;
  }
  const Index width = model.architecture.widths.back();
  std::vector<std::int32_t> codes;
  for (auto row = probabilities.begin(); row != probabilities.end(); row += width)
    codes.push_back(static_cast<std::int32_t>(std::max_element(row, row + width) - row));
  if (encoding.classes_are_numbers) {
    std::ranges::transform(
        codes, stream.stage<std::int64_t>("result", std::ssize(codes)).begin(),
        [&](std::int32_t code) { return parse_number<std::int64_t>(encoding.classes[code]).value_or(-1); });
  } else {
    std::ranges::copy(codes, stream.stage<std::int32_t>("result", std::ssize(codes)).begin());
  }
}

}  // namespace

ResultLayout prediction_layout(const Model& model, const ArrayReader& features, std::optional<Index> layer,
                               Element real) {
  const Encoding& encoding = model.encoding;
  const Index width = model.architecture.widths.back();
  Shape shape = width > 1 ? Shape{width} : Shape{};
  if (encoding.autoencoder) shape = features.item_shape();
  ResultLayout layout{.batch_shape = {features.items()}, .ids = features.ids()};
  if (layer) {
    layout.parts = {{"result", real, {model.architecture.widths[*layer]}}};
  } else if (!model.classifies()) {
    layout.parts = {{"result", real, shape}};
  } else if (encoding.classes.empty()) {
    layout.parts = {{"result", Element::int64, shape}, {"probabilities", real, shape}};
  } else {
    layout.parts = {{"result", Element::int64}, {"probabilities", real, shape}};
    if (!encoding.classes_are_numbers)
      layout.parts[0] = {.name = "result", .element = Element::int32, .texts = encoding.classes};
    for (const std::string& name : encoding.classes) layout.parts[1].columns.push_back("p_" + name);
  }
  return layout;
}

template <class Real>
void predict(const Model& model, const ExampleSource& source, std::optional<Index> layer,
             ResultStream& stream, Runtime& runtime) {
  Device& device = runtime.device();
  Inference<Real> inference(model, source, device);
  Buffer<Real> packed(device);
  const bool gives_labels = !layer && model.classifies();
  stream.for_whole_batches(
      "predicting", "examples", source.rows(), inference.at_once(), [&](BatchRanges batch) {
        const Range rows = batch.now;
        inference.forward(rows, false);
        const Block<const Real> outputs =
            layer ? inference.passes().inputs()[*layer].without_last_column() : inference.passes().outputs();
        const Block<Real> out{packed.resize(outputs.size()).data, outputs.rows, outputs.columns};
        device.networks<Real>().for_each_cell(cells::Scale<Real>{{out}, 1, outputs});
        const std::span means = stream.stage<Real>(gives_labels ? "probabilities" : "result", out.size());
        device.read(means.data(), out.data, means.size_bytes());
        const auto bad = std::ranges::find_if(means, [](Real mean) { return !std::isfinite(mean); });
        if (bad != means.end())
          throw input_error("the network overflows on {}\nCheck its units.",
                            source.features().item_name(rows.first + (bad - means.begin()) / out.columns));
        if (gives_labels) {
          stage_labels(model, means, stream);
        } else if (!layer) {
          to_own_units(model.encoding.output, means);
        }
      });
}

template void predict<float>(const Model&, const ExampleSource&, std::optional<Index>, ResultStream&,
                             Runtime&);
template void predict<double>(const Model&, const ExampleSource&, std::optional<Index>, ResultStream&,
                              Runtime&);

}  // namespace infogeo::networks
