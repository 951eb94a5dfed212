#include "engine/networks/prediction.hpp"

#include <fmt/format.h>

#include "engine/io/text/numbers.hpp"
#include "engine/runtime/progress.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::networks {
namespace {

template <class Real>
void write_predictions(const Model& model, std::vector<Real>& means, ResultWriter& writer) {
  const Encoding& encoding = model.encoding;
  const std::size_t width = model.architecture.widths.back();
  if (!model.classifies()) {
    for (std::size_t k = 0; k < means.size(); ++k)
      means[k] =
          static_cast<Real>(encoding.output.offset[k % width] + encoding.output.scale[k % width] * means[k]);
    return writer.append("result", means);
  }
  writer.append("probabilities", means);
  std::vector<std::int64_t> numbers;
  if (encoding.classes.empty()) {
    for (const Real mean : means) numbers.push_back(2 * mean > 1 ? 1 : 0);
    return writer.append("result", numbers);
  }
  std::vector<std::int32_t> codes;
  for (auto row = means.begin(); row != means.end(); row += width) {
    codes.push_back(static_cast<std::int32_t>(std::max_element(row, row + width) - row));
    numbers.push_back(parse_number<std::int64_t>(encoding.classes[codes.back()]).value_or(-1));
  }
  encoding.classes_are_numbers ? writer.append("result", numbers) : writer.append("result", codes);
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
             ResultWriter* writer, Runtime& runtime) {
  const Ranks& ranks = runtime.ranks();
  Device& device = runtime.device();
  Inference<Real> inference(model, source, device);
  Buffer<Real> packed(device);
  Progress progress(runtime, "predicting", "examples", source.rows());
  for (const Range rows : rounds_of(ranks, source.rows(), inference.at_once())) {
    std::vector<Real> means;
    ranks.on_each([&] {
      if (rows.size() == 0) return;
      inference.forward(rows, false);
      const Block<const Real> outputs =
          layer ? inference.passes().inputs()[*layer].without_last_column() : inference.passes().outputs();
      const Block<Real> out{packed.resize(outputs.size()).data, outputs.rows, outputs.columns};
      device.networks<Real>().for_each_cell(cells::Scale<Real>{{out}, 1, outputs});
      means = packed.to_host();
      const auto bad = std::ranges::find_if(means, [](Real mean) { return !std::isfinite(mean); });
      if (bad != means.end())
        throw InputError(
            fmt::format("the network overflows on {}\nCheck its units.",
                        source.features().item_name(rows.first + (bad - means.begin()) / out.columns)));
    });
    means = ranks.gather(means);
    ranks.on_root(
        [&] { layer ? writer->append("result", means) : write_predictions(model, means, *writer); });
    progress.update(rows.last);
  }
}

template void predict<float>(const Model&, const ExampleSource&, std::optional<Index>, ResultWriter*,
                             Runtime&);
template void predict<double>(const Model&, const ExampleSource&, std::optional<Index>, ResultWriter*,
                              Runtime&);

}  // namespace infogeo::networks
