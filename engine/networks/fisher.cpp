#include "engine/networks/fisher.hpp"

#include <fmt/format.h>

#include "engine/networks/detail/fisher_file.hpp"
#include "engine/networks/detail/reading.hpp"
#include "engine/runtime/progress.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::networks {
namespace {

/// Hands `work` this rank's share of the rows, piece by piece. Collective.
void over_my_rows(Index rows, Index at_once, const Runtime& runtime, const std::function<void(Range)>& work) {
  const Ranks& ranks = runtime.ranks();
  const Range mine = Range{0, rows}.piece(ranks.rank(), ranks.size());
  Progress progress(runtime, "assembling", "examples", rows);
  ranks.on_each([&] {
    for (Index first = mine.first; first < mine.last; first += at_once) {
      work({first, std::min(first + at_once, mine.last)});
      progress.update(std::min((first + at_once - mine.first) * ranks.size(), rows));
    }
  });
}

template <class Real>
FisherSummary network_fisher_in(const FisherSettings& settings, const Model& model,
                                const ExampleSource& source, const std::vector<std::string>& inputs,
                                Runtime& runtime) {
  const Architecture& architecture = model.architecture;
  typename FisherAssembly<Real>::Shapes layers;
  for (Index layer = 0; layer < architecture.layers(); ++layer)
    layers.push_back({architecture.outputs(layer), architecture.inputs(layer)});
  FisherFile<Real> file(settings.file, layers, inputs, runtime);
  NetworkKernels<Real>& kernels = runtime.device().networks<Real>();
  Reading<Real> reading(model, source, runtime.device());
  Passes<Real>& passes = reading.passes();
  const Random stream(runtime.seed(), RandomUse::sampled_targets, 0);

  over_my_rows(source.rows(), reading.at_once(), runtime, [&](Range some) {
    reading.forward(some, settings.kind == "empirical");
    const std::vector<Block<const Real>> deltas(passes.deltas().begin(), passes.deltas().end());
    const cells::Into<Real> last{passes.deltas().back()};
    for (Index k = 0; k < (settings.kind == "true" ? architecture.widths.back() : 1); ++k) {
      if (settings.kind == "true")
        kernels.for_each_row(rows::ExactDeltas<Real>{last, architecture.likelihood, passes.outputs(), k});
      if (settings.kind == "sampled")
        kernels.for_each_row(
            rows::SampleDeltas<Real>{last, architecture.likelihood, passes.outputs(), stream, some.first});
      passes.backward();
      file.assembly().add_deltas(passes.inputs(), deltas);
    }
    file.assembly().end_rows(passes.inputs());
  });
  return file.finish(source.rows(), recorded_settings(settings));
}

template <class Real>
void stage_rows(const ArrayReader& array, Range rows, Block<Real> out, std::vector<double>& raw) {
  const Index width = array.item_size();
  raw.resize(rows.size() * width);
  array.read(rows.first, rows.size(), raw.data());
  require_finite(array, rows.first, raw);
  for (Index i = 0; i < out.rows; ++i) std::fill(std::copy_n(&raw[i * width], width, out[i]), out[i + 1], 1);
}

template <class Real>
FisherSummary arrays_fisher_in(const AssembleSettings& settings, const std::vector<ArrayReader>& arrays,
                               const std::vector<std::string>& inputs, Runtime& runtime) {
  std::vector<Index> widths;
  for (const ArrayReader& array : arrays)
    widths.push_back(array.item_size() + (widths.size() % 2 == 0 && !settings.no_bias ? 1 : 0));
  typename FisherAssembly<Real>::Shapes layers;
  for (std::size_t k = 0; k < widths.size(); k += 2) layers.push_back({widths[k + 1], widths[k]});
  FisherFile<Real> file(settings.file, layers, inputs, runtime);
  const Index width = std::reduce(widths.begin(), widths.end());
  Upload<Real> upload(runtime.device());
  std::vector<double> raw;

  over_my_rows(arrays[0].items(), rows_at_once(width, runtime.device()), runtime, [&](Range some) {
    Real* staged = upload.stage(some.size() * width).data();
    for (std::size_t k = 0; k < arrays.size(); staged += some.size() * widths[k++])
      stage_rows<Real>(arrays[k], some, {staged, some.size(), widths[k]}, raw);
    const Real* sent = upload.send().data;
    std::vector<Block<const Real>> blocks[2];
    for (std::size_t k = 0; k < arrays.size(); sent += some.size() * widths[k++])
      blocks[k % 2].push_back({sent, some.size(), widths[k]});
    file.assembly().add_deltas(blocks[0], blocks[1]);
    file.assembly().end_rows(blocks[0]);
  });
  return file.finish(arrays[0].items(), recorded_settings(settings));
}

}  // namespace

void FisherSettings::declare(SettingList& list) {
  list.include(reading);
  list.include(file);
  list.choice("kind", kind, {"true", "sampled", "empirical"},
              "Average over all the model's targets, over one drawn for each example, or over --labels");
  list.text("labels", labels, "ARRAY", "For --kind empirical").by_default("none");
}

void AssembleSettings::declare(SettingList& list) {
  list.arguments("arrays", arrays,
                 "For each layer two ARRAYs: its input activations, then its output gradients");
  list.include(file);
  list.flag("no-bias", no_bias, "The layers have no biases, so no one is appended to their activations");
  declare_precision(list, precision);
}

FisherSummary fisher_of_network(const FisherSettings& settings, Runtime& runtime) {
  const ReadingSettings& reading = settings.reading;
  const Model model = open_model(reading.network, runtime);
  if (settings.kind == "empirical" && settings.labels.empty() && !model.encoding.autoencoder)
    throw InputError(fmt::format("{} needs {}", key("kind", "empirical"), key("labels")));
  if (settings.kind != "empirical" && !settings.labels.empty())
    throw InputError(fmt::format("the true Fisher does not depend on labels\nLeave out {}, or add {}.",
                                 key("labels"), key("kind", "empirical")));
  const ExampleFiles files{reading.features, settings.labels, reading.batch_axis == BatchAxis::last};
  const ExampleSource source = open_on_each(runtime.ranks(), files, model);
  std::vector<std::string> inputs = files.paths();
  inputs.push_back(reading.network);
  const bool in_floats = wants_floats(reading.precision, source.features().precision());
  return (in_floats ? network_fisher_in<float> : network_fisher_in<double>)(settings, model, source, inputs,
                                                                            runtime);
}

FisherSummary fisher_of_arrays(const AssembleSettings& settings, Runtime& runtime) {
  if (settings.arrays.empty() || settings.arrays.size() % 2 != 0)
    throw InputError(
        fmt::format("{} arrays are given\nGive each layer's activations, and then its output gradients.",
                    settings.arrays.size()));
  std::vector<std::string> inputs;
  for (const std::string& array : settings.arrays)
    require_same_on_all_ranks(runtime.ranks(), inputs.emplace_back(array_path(array)));
  std::vector<ArrayReader> arrays;
  Element precision = Element::float32;
  runtime.ranks().on_each([&] {
    for (const std::string& name : settings.arrays) {
      const ArrayReader& array = arrays.emplace_back(name, ArrayForm{.item_rank = 1});
      if (array.batch_shape().empty() || array.items() == 0)
        throw InputError(fmt::format("{} has no rows\nGive it the shape (examples, width).", array.name()));
      // PyTorch puts a convolution's channels second, and TensorFlow last.
      if (array.batch_shape().size() > 2)
        throw InputError(
            fmt::format("{} has {} axes, so its features could lie along the second or the last\nGive "
                        "it the shape (rows, width); for a convolution, a row for each patch.",
                        array.name(), array.batch_shape().size() + 1));
      if (array.batch_shape() != arrays[0].batch_shape() && array.items() == arrays[0].items())
        throw InputError(
            fmt::format("{} and {} have other axes before their last\nGive each the shape (rows, width).",
                        array.name(), arrays[0].name()));
      if (array.items() != arrays[0].items())
        throw InputError(fmt::format("{} has {} rows, but {} has {}\nGive each a row for every example.",
                                     array.name(), array.items(), arrays[0].name(), arrays[0].items()));
      precision = std::max(precision, array.precision());
    }
  });
  return (wants_floats(settings.precision, precision)
              ? arrays_fisher_in<float>
              : arrays_fisher_in<double>)(settings, arrays, inputs, runtime);
}

}  // namespace infogeo::networks
