#include "engine/networks/prediction.hpp"

#include <fmt/format.h>

#include "engine/io/array/result_writer.hpp"
#include "engine/io/text/numbers.hpp"
#include "engine/networks/detail/reading.hpp"
#include "engine/runtime/progress.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::networks {
namespace {

ResultLayout prediction_layout(const Model& model, const ArrayReader& features, Element real) {
  const Encoding& encoding = model.encoding;
  const Index width = model.architecture.widths.back();
  Shape shape = width > 1 ? Shape{width} : Shape{};
  if (encoding.autoencoder) shape = features.item_shape();
  ResultLayout layout{.batch_shape = {features.items()}, .ids = features.ids()};
  if (!model.classifies()) {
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

template <class Real>
void predict_in(const PredictSettings& settings, const Model& model, const ExampleSource& source,
                Runtime& runtime) {
  const Ranks& ranks = runtime.ranks();
  std::unique_ptr<ResultWriter> writer;
  ranks.on_root([&] {
    ResultLayout layout = prediction_layout(model, source.features(), element_of<Real>());
    if (settings.layer)
      layout.parts = {{"result", element_of<Real>(), {model.architecture.widths[*settings.layer]}}};
    layout.attributes = recorded_settings(settings);
    writer = ResultWriter::open(settings.output, {settings.reading.network, source.features().path()},
                                std::move(layout));
  });

  Device& device = runtime.device();
  Reading<Real> reading(model, source, device);
  Buffer<Real> packed(device);
  Progress progress(runtime, "predicting", "examples", source.rows());
  for (const Range rows : turns_of(ranks, source.rows(), reading.at_once())) {
    std::vector<Real> means;
    ranks.on_each([&] {
      if (rows.size() == 0) return;
      reading.forward(rows, false);
      const Block<const Real> outputs = settings.layer
                                            ? reading.passes().inputs()[*settings.layer].without_last_column()
                                            : reading.passes().outputs();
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
        [&] { settings.layer ? writer->append("result", means) : write_predictions(model, means, *writer); });
    progress.update(rows.last);
  }
  ranks.on_root([&] { writer->finish(); });
}

}  // namespace

void ReadingSettings::declare(SettingList& list) {
  list.argument("network", network, "A file from net train");
  list.argument("features", features, "An ARRAY or IDX file of examples");
  list.batch_axis(batch_axis, "examples");
  declare_precision(list, precision);
}

void PredictSettings::declare(SettingList& list) {
  list.include(reading);
  list.integer("layer", layer, {1}, "Give the codes of this hidden layer instead; the first is 1")
      .by_default("none");
  list.output(output, "The predictions: .h5, .npy, .csv or .csv.gz").required();
}

Index predict(const PredictSettings& settings, Runtime& runtime) {
  const ReadingSettings& reading = settings.reading;
  const Model model = open_model(reading.network, runtime);
  if (settings.layer) require_hidden_layer(model, *settings.layer, reading.network);
  const ExampleSource source =
      open_on_each(runtime.ranks(), {reading.features, "", reading.batch_axis == BatchAxis::last}, model);
  const bool in_floats = wants_floats(reading.precision, source.features().precision());
  (in_floats ? predict_in<float> : predict_in<double>)(settings, model, source, runtime);
  return source.rows();
}

}  // namespace infogeo::networks
