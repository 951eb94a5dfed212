
#include "drivers/commands/run_report.hpp"
#include "engine/ica/unmixing.hpp"
#include "engine/io/errors.hpp"
#include "engine/io/text/numbers.hpp"
#include "engine/runtime/shared_input.hpp"

namespace infogeo::drivers {
namespace {

constexpr Index most_channels = 2048;

struct IcaTrainSettings : ica::TrainOptions {
  Source signals;
  BatchAxis batch_axis = BatchAxis::first;
  RunSettings run;

  void declare(SettingList& list) {
    list.argument("signals", signals, "An ARRAY with a sample in each row, and a channel in each column");
    list.batch_axis(batch_axis, "samples").operational();
    list.integer("components", components, {1, most_channels},
                 "Sources to find, in the strongest principal directions")
        .by_default("as many as the channels' rank");
    list.real("tolerance", tolerance, {1e-7, 1}, "Stop when no entry of the relative gradient is larger");
    list.integer("iterations", iterations, {1}, "The most updates").by_default("500").budget();
    list.include(run);
  }
};

void match_ica_checkpoint(IcaTrainSettings& settings, const ica::Signals& signals, const Run& run,
                          const Hdf5File& file) {
  if (file.attribute<Index>("fingerprint") != signals.fingerprint())
    throw input_error(
        "cannot resume {}: it was trained on other signals\nGive those, or give {} another name.",
        file.name(), key("output"));
  require_same(run, settings);
  settings.iterations = run.resumed_budget("iterations", settings.iterations);
}

Items open_signals(const IcaTrainSettings& settings, const Hdf5File* checkpoint, const Ranks& ranks) {
  Items samples(settings.signals,
                {.item_rank = 1,
                 .batch_last = settings.batch_axis == BatchAxis::last,
                 .columns = recorded_columns(checkpoint, "/columns")},
                ranks);
  const ArrayReader& array = samples.array();
  if (array.batch_shape().size() > 1)
    throw input_error(
        "{} has more than two axes, so either of the last could count the channels\nJoin its parts into one "
        "array of samples by channels.",
        array.name());
  const Index channels = array.item_size();
  if (channels < 1 || channels > most_channels || array.items() <= settings.components.value_or(channels))
    throw input_error(
        "{} has {} samples of {} channels\nThere may be up to {} channels, and there must be more samples "
        "than components. If a row is a channel, change {}.",
        array.name(), array.items(), channels, most_channels, key("batch-axis"));
  return samples;
}

Report train_unmixing(const IcaTrainSettings& given, Runtime& runtime) {
  IcaTrainSettings settings = given;
  const Ranks& ranks = runtime.ranks();
  Run run(runtime, settings.run, {array_file(settings.signals)});
  const Hdf5File* stored = run.open_checkpoint(ica::model_format);
  const Items samples = open_signals(settings, stored, ranks);
  const ArrayReader& array = samples.array();
  run.plan_checkpoints(32 * array.item_size() * array.item_size());
  ica::Signals signals(samples, runtime);

  ica::Start start;
  ranks.on_each([&] {
    if (stored == nullptr) {
      start = ica::Start::fresh(signals, settings.components, array.name(), runtime.seed());
      return;
    }
    match_ica_checkpoint(settings, signals, run, *stored);
    start = ica::Start::read(*stored, array.item_size());
  });
  const Index components = start.whitening.rows();
  settings.iterations = settings.iterations.value_or(500);
  if (!settings.components && components < array.item_size())
    runtime.warn(fmt::format("the {} channels of {} vary in only {} directions, so there are as many sources",
                             array.item_size(), array.name(), components));

  ica::UnmixingJob job(settings, array, signals, std::move(start), runtime);
  const RunResult result = run.finish(job, recorded_settings(settings));
  const double gradient = job.unmixing().largest_gradient();
  Report report{{{"file", settings.run.output.label},
                 {"samples", array.items()},
                 {"channels", array.item_size()},
                 {"components", components},
                 {"gradient", gradient}},
                fmt::format("{}: {} sources of {} channels after {} steps, in {:.1f} s (stop reason: {})\n",
                            settings.run.output.label, components, array.item_size(), result.steps,
                            result.seconds, result.status.stop_reason)};
  report_run(result, runtime, report);
  if (result.status.stop_reason == "iterations" || result.status.stop_reason == "stalled")
    report.warnings.push_back(fmt::format(
        "the gradient is still {:.2g}; sources that are Gaussian or dependent settle slowly or never",
        gradient));
  return report;
}

struct IcaSeparateSettings {
  Source model;
  Source signals;
  BatchAxis batch_axis = BatchAxis::first;
  bool inverse = false;
  Sink output;

  void declare(SettingList& list) {
    list.argument("model", model, "A file from ica train");
    list.argument("signals", signals, "An ARRAY with a sample in each row");
    list.batch_axis(batch_axis, "samples");
    list.flag("inverse", inverse, "Take sources, and mix them back into signals");
    list.output(output, "The sources: .h5, .npy, .csv or .csv.gz").required();
  }
};

/// The names that `ica separate` gave the sources, if the table has any of them.
std::vector<std::string> source_columns(const ArrayReader& table, const std::vector<std::string>& channels,
                                        Index count) {
  std::vector<std::string> names;
  for (Index k = 0; k < count; ++k) names.push_back(fmt::format("result_{}", k));
  if (std::ranges::find_first_of(names, table.headings()) != names.end()) return names;
  const auto is_number = [](const std::string& name) { return parse_number<Index>(name).has_value(); };
  if (!std::ranges::all_of(channels, is_number) && table.headings() == channels)
    throw input_error("{} has the channels' names, but {} takes sources", table.name(), key("inverse"));
  return {};
}

Report separate_sources(const IcaSeparateSettings& settings, Runtime& runtime) {
  const Ranks& ranks = runtime.ranks();
  require_same_on_all_ranks(ranks, settings.model);
  ica::Separation separation;
  ranks.on_each([&] {
    const Hdf5File file = Hdf5File::open(settings.model, ica::model_format);
    warn_if_unfinished(file, runtime);
    separation = ica::Separation::read(file, settings.inverse);
  });
  const RowMatrix& map = separation.map;
  const std::vector<std::string>& channels = separation.channels;

  ArrayForm form{.item_rank = 1, .batch_last = settings.batch_axis == BatchAxis::last};
  form.columns = settings.inverse
                     ? source_columns(Items(settings.signals, form, ranks).array(), channels, map.cols())
                     : channels;
  const Items rows(settings.signals, form, ranks);
  const ArrayReader& array = rows.array();
  if (array.item_size() != map.cols())
    throw input_error("{} has {} columns, but {} has {} {}", array.name(), array.item_size(), settings.model,
                      map.cols(), settings.inverse ? "sources" : "channels");
  ResultLayout layout =
      layout_for(rows, {{"result", array.precision(), {map.rows()}}}, {}, recorded_settings(settings));
  if (settings.inverse) layout.parts[0].columns = channels;
  ResultStream stream(runtime, settings.output, {settings.model, array.file()}, std::move(layout),
                      /*stays_on_host=*/true);
  separation.apply(rows, stream);
  stream.finish();
  return {{{"output", settings.output.label}, {"samples", rows.size()}},
          fmt::format("Wrote {}: {} samples\n", settings.output.label, rows.size())};
}

}  // namespace

std::vector<Command> ica_commands() {
  return {make_command("ica train", "Find independent sources in mixed signals", "channels.csv -o ica.h5",
                       train_unmixing),
          make_command("ica separate", "Give the sources of signals, or mix sources back",
                       "ica.h5 channels.csv -o sources.csv", separate_sources)};
}

}  // namespace infogeo::drivers
