#include <fmt/format.h>

#include "engine/ica/commands.hpp"
#include "engine/ica/detail/unmixing_job.hpp"
#include "engine/runtime/shared_input.hpp"
#include "kernels/core/error.hpp"
#include "kernels/core/random.hpp"

namespace infogeo::ica {
namespace {

constexpr Index most_channels = 2048;

/// Near the identity but not at it, which for a symmetric mixture is a saddle.
Matrix first_weights(Index order, Index seed) {
  Random random(seed, RandomUse::first_unmixing, 0);
  Matrix weights = Matrix::Identity(order, order);
  for (Index k = 0; k < weights.size(); ++k) weights.data()[k] += (random.uniform() - 0.5) / std::sqrt(order);
  return weights;
}

void match_model_file(TrainSettings& settings, const Signals& signals, const Run& run, const Hdf5File& file) {
  if (file.attribute<Index>("fingerprint") != signals.fingerprint())
    throw InputError(
        fmt::format("cannot resume {}: it was trained on other signals\nGive those, or give {} another name.",
                    file.name(), key("output")));
  run.require_same(settings);
  settings.iterations = run.resumed_budget("iterations", settings.iterations);
}

ArrayReader open_signals(const TrainSettings& settings, const Hdf5File* checkpoint, const Ranks& ranks) {
  require_same_on_all_ranks(ranks, array_path(settings.signals));
  std::optional<ArrayReader> array;
  ranks.on_each([&] {
    array.emplace(settings.signals, ArrayForm{.item_rank = 1,
                                              .batch_last = settings.batch_axis == BatchAxis::last,
                                              .columns = recorded_columns(checkpoint, "/columns")});
  });
  if (array->batch_shape().size() > 1)
    throw InputError(
        fmt::format("{} has more than two axes, so either of the last could count the channels\nJoin its "
                    "parts into one array of samples by channels.",
                    array->name()));
  const Index channels = array->item_size();
  if (channels < 1 || channels > most_channels || array->items() <= settings.components.value_or(channels))
    throw InputError(
        fmt::format("{} has {} samples of {} channels\nThere may be up to {} channels, and there must be "
                    "more samples than components. If a row is a channel, change {}.",
                    array->name(), array->items(), channels, most_channels, key("batch-axis")));
  return std::move(*array);
}

}  // namespace

void TrainSettings::declare(SettingList& list) {
  list.argument("signals", signals, "An ARRAY with a sample in each row, and a channel in each column");
  list.batch_axis(batch_axis, "samples").operational();
  list.integer("components", components, {1, most_channels},
               "Sources to find, in the strongest principal directions")
      .by_default("as many as the channels' rank");
  list.real("tolerance", tolerance, {1e-7, 1}, "Stop when no entry of the relative gradient is larger");
  list.integer("iterations", iterations, {1}, "The most updates").by_default("500").budget();
  list.include(run);
}

TrainResult train(TrainSettings settings, Runtime& runtime) {
  const Ranks& ranks = runtime.ranks();
  Run run(runtime, settings.run, {array_path(settings.signals)});
  const Hdf5File* stored = run.open_checkpoint(model_format);
  const ArrayReader array = open_signals(settings, stored, ranks);
  run.plan_checkpoints(32 * array.item_size() * array.item_size());
  Signals signals(array, runtime);

  Matrix whitening;
  Matrix weights;
  std::vector<double> trace;
  ranks.on_each([&] {
    if (stored == nullptr) {
      whitening = whitening_of(signals, settings.components, array.name());
      weights = first_weights(whitening.rows(), runtime.seed());
      return;
    }
    const Hdf5File& file = *stored;
    match_model_file(settings, signals, run, file);
    whitening = read_matrix(file.dataset("/state/whitening"), {-1, array.item_size()});
    weights = read_matrix(file.dataset("/state/weights"), {whitening.rows(), whitening.rows()});
    file.dataset("/trace").require_shape({-1, 2});
    trace = file.dataset("/trace").read_all<double>();
  });
  settings.iterations = settings.iterations.value_or(500);
  if (!settings.components && whitening.rows() < array.item_size())
    runtime.warn(fmt::format("the {} channels of {} vary in only {} directions, so there are as many sources",
                             array.item_size(), array.name(), whitening.rows()));

  Unmixing unmixing(signals, whitening, std::move(weights));
  UnmixingJob job(settings, array, signals, unmixing, std::move(trace), runtime);
  return {run.finish(job), array.items(), array.item_size(), whitening.rows(), unmixing.largest_gradient()};
}

}  // namespace infogeo::ica
