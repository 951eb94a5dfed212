// net fisher and net assemble

#include <algorithm>

#include "drivers/commands/networks/commands.hpp"
#include "engine/data/result_stream.hpp"
#include "engine/io/errors.hpp"
#include "engine/networks/fisher.hpp"

namespace infogeo::drivers {
namespace {

using networks::FisherForm;
using networks::FisherKind;

/// What is to be written.
struct FisherFileSettings {
  FisherForm form = FisherForm::kronecker;
  std::optional<double> damping;
  bool no_spectra = false;
  Sink output;

  void declare(SettingList& list) {
    list.output(output, "The matrices, as HDF5").required();
    list.choice("form", form,
                "Each layer's Kronecker factors or exact block, the whole matrix, or its diagonal");
    list.real("damping", damping, {1e-300, 1e30},
              "Also write the inverses, with this added to the Fisher's diagonal")
        .by_default("none");
    list.flag("no-spectra", no_spectra, "Leave out the eigenvalues, ranks and condition numbers");
  }
};

struct FisherSettings {
  ReadingSettings reading;
  FisherKind kind = FisherKind::expected;
  Source labels;
  FisherFileSettings file;

  void declare(SettingList& list) {
    list.include(reading);
    list.include(file);
    list.choice("kind", kind,
                "Average over all the model's targets, over one drawn for each example, or over --labels");
    list.input("labels", labels, "ARRAY", "For --kind empirical").by_default("none");
  }
};

struct AssembleSettings {
  std::vector<Source> arrays;  // each layer's activations, then its output gradients
  bool no_bias = false;
  Precision precision = Precision::input;
  FisherFileSettings file;

  void declare(SettingList& list) {
    list.arguments("arrays", arrays,
                   "For each layer two ARRAYs: its input activations, then its output gradients");
    list.include(file);
    list.flag("no-bias", no_bias, "The layers have no biases, so no one is appended to their activations");
    declare_precision(list, precision);
  }
};

void report_matrix(const networks::MatrixSummary& matrix, Report& report) {
  Json& entry = report.json["matrices"][matrix.name] = {{"shape", matrix.shape}};
  report.text += fmt::format("  {:<24} {:>5} x {}", matrix.name, matrix.shape[0], matrix.shape[1]);
  if (matrix.rank >= 0) {
    entry.update({{"rank", matrix.rank}, {"largest", matrix.largest}, {"condition", matrix.condition}});
    report.text += fmt::format(", rank {}, largest {:.3g}, condition {:.3g}", matrix.rank, matrix.largest,
                               matrix.condition);
  }
  report.text += "\n";
}

/// What either command assembles.
struct FisherTask {
  std::vector<std::array<Index, 2>> layers;  // each one's outputs and inputs
  Index examples = 0;
  std::vector<Source> inputs;
  Attributes attributes;
};

/// Claims the output, lets `add_rows` fill an assembly, and writes its matrices.
template <class Real>
Report write_fisher(const FisherFileSettings& settings, const FisherTask& task, const auto& add_rows,
                    Runtime& runtime) {
  networks::FisherAssembly<Real> assembly(settings.form, task.layers, runtime);
  const Stopwatch clock;
  const std::string& name = settings.output.label;
  std::optional<OutputFile> output;  // on the root
  runtime.collective();
  runtime.ranks().on_root([&] {
    if (name.ends_with(".npy") || name.ends_with(".csv") || name.ends_with(".csv.gz"))
      throw input_error(
          "{} {} names a format for one array, but there are several\nGive a name that ends in .h5.",
          key("output"), name);
    output.emplace(settings.output, task.inputs)
        .require_space(static_cast<Index>(assembly.matrices().memory().view().bytes()) *
                       (settings.damping ? 2 : 1));
  });

  add_rows(assembly);
  assembly.finish(task.examples);
  runtime.device().synchronize();
  Report report{{{"output", name}, {"examples", task.examples}, {"seconds", clock.seconds()}},
                fmt::format("Wrote {}, from {} examples\n", name, task.examples)};

  const networks::FisherMatrices<Real> matrices(assembly, settings.damping, !settings.no_spectra, runtime);
  runtime.ranks().on_root([&] {
    Hdf5File file = Hdf5File::create(*output, networks::fisher_format);
    for (Index k = 0; k < assembly.matrices().count(); ++k) report_matrix(matrices.write(file, k), report);
    file.set_attributes(task.attributes);
    file.set_attributes({{"examples", task.examples}, {"seed", runtime.seed()}});
    file.close();
    output->publish();
  });
  return report;
}

Report network_fisher(const FisherSettings& settings, Runtime& runtime) {
  const ReadingSettings& reading = settings.reading;
  const networks::Model model = open_model(reading.network, runtime);
  if (settings.kind == FisherKind::empirical && settings.labels.empty() && !model.encoding.autoencoder)
    throw input_error("{} needs {}", key("kind", "empirical"), key("labels"));
  if (settings.kind != FisherKind::empirical && !settings.labels.empty())
    throw input_error("the true Fisher does not depend on labels\nLeave out {}, or add {}.", key("labels"),
                      key("kind", "empirical"));
  const networks::ExampleFiles files{reading.features, settings.labels,
                                     reading.batch_axis == BatchAxis::last};
  const networks::ExampleSource source = open_on_each(runtime.ranks(), files, model);

  FisherTask task{{}, source.rows(), files.sources(), recorded_settings(settings)};
  task.inputs.push_back(reading.network);
  for (Index layer = 0; layer < model.architecture.layers(); ++layer)
    task.layers.push_back({model.architecture.outputs(layer), model.architecture.inputs(layer)});
  const auto add_rows = [&](auto& assembly) {
    add_examples(assembly, model, source, settings.kind, runtime);
  };
  return wants_floats(reading.precision, source.features().precision())
             ? write_fisher<float>(settings.file, task, add_rows, runtime)
             : write_fisher<double>(settings.file, task, add_rows, runtime);
}

Report assemble_fisher(const AssembleSettings& settings, Runtime& runtime) {
  if (settings.arrays.empty() || settings.arrays.size() % 2 != 0)
    throw input_error("{} arrays are given\nGive each layer's activations, and then its output gradients.",
                      settings.arrays.size());
  std::vector<Items> arrays;
  Element precision = Element::float32;
  for (const Source& source : settings.arrays) {
    const ArrayReader& array =
        arrays.emplace_back(source, ArrayForm{.item_rank = 1}, runtime.ranks()).array();
    const ArrayReader& first = arrays[0].array();
    if (array.batch_shape().empty() || array.items() == 0)
      throw input_error("{} has no rows\nGive it the shape (examples, width).", array.name());
    // PyTorch puts a convolution's channels second, and TensorFlow last.
    if (array.batch_shape().size() > 2)
      throw input_error(
          "{} has {} axes, so its features could lie along the second or the last\nGive it the shape "
          "(rows, width); for a convolution, a row for each patch.",
          array.name(), array.batch_shape().size() + 1);
    if (array.batch_shape() != first.batch_shape() && array.items() == first.items())
      throw input_error("{} and {} have other axes before their last\nGive each the shape (rows, width).",
                        array.name(), first.name());
    if (array.items() != first.items())
      throw input_error("{} has {} rows, but {} has {}\nGive each a row for every example.", array.name(),
                        array.items(), first.name(), first.items());
    precision = std::max(precision, array.precision());
  }

  FisherTask task{{}, arrays[0].size(), sources_of(arrays), recorded_settings(settings)};
  for (std::size_t k = 0; k < arrays.size(); k += 2)
    task.layers.push_back(
        {arrays[k + 1].array().item_size(), arrays[k].array().item_size() + (settings.no_bias ? 0 : 1)});
  const auto add_rows = [&](auto& assembly) { add_arrays(assembly, arrays, runtime); };
  return wants_floats(settings.precision, precision)
             ? write_fisher<float>(settings.file, task, add_rows, runtime)
             : write_fisher<double>(settings.file, task, add_rows, runtime);
}

}  // namespace

Command net_fisher_command() {
  return make_command("net fisher", "Assemble a network's Fisher matrix, with its spectrum",
                      "net.h5 table.csv -o blocks.h5", network_fisher);
}

Command net_assemble_command() {
  return make_command("net assemble", "Assemble Fisher blocks from another model's activations and gradients",
                      "activations.h5 gradients.h5 --damping 1e-3 -o factors.h5", assemble_fisher);
}

}  // namespace infogeo::drivers
