#include <fmt/format.h>

#include "engine/ica/commands.hpp"
#include "engine/ica/detail/unmixing.hpp"
#include "engine/runtime/shared_input.hpp"
#include "kernels/core/error.hpp"
#include "kernels/core/random.hpp"

namespace infogeo::ica {
namespace {

constexpr Index most_channels = 2048;

class UnmixingJob final : public Job {
 public:
  UnmixingJob(const TrainSettings& settings, const ArrayReader& array, const Signals& signals,
              Unmixing& unmixing, std::vector<double> trace, Runtime& runtime)
      : settings_(settings),
        array_(array),
        signals_(signals),
        unmixing_(unmixing),
        runtime_(runtime),
        trace_(std::move(trace)) {}

  Index steps_done() const override { return std::ssize(trace_) / 2; }
  Index last_step() const override { return *settings_.iterations; }
  std::string budget_name() const override { return "iterations"; }
  std::string ending() const override {
    if (unmixing_.largest_gradient() <= settings_.tolerance) return "converged";
    return has_stalled_ ? "stalled" : "";
  }
  std::string item_name() const override { return "iterations"; }
  Index items_in(Index steps) const override { return steps; }

  void step(Ballot& ballot) override {
    ballot.count_with(runtime_.ranks(), 0);
    has_stalled_ = !unmixing_.improve();
    if (!has_stalled_) trace_.insert(trace_.end(), {unmixing_.loss(), unmixing_.largest_gradient()});
  }

  std::function<void(const OutputFile&)> snapshot(const RunStatus& status) override {
    Attributes attributes = status.attributes();
    attributes.insert({{"seed", runtime_.seed()},
                       {"steps_done", steps_done()},
                       {"device", runtime_.device().name()},
                       {"samples", array_.items()},
                       {"fingerprint", signals_.fingerprint()}});
    return [this, attributes, published = unmixing_.publish(), weights = unmixing_.weights(),
            trace = trace_](const OutputFile& output) {
      Hdf5File file = Hdf5File::create(output, model_format);
      const auto write = [&](const char* path, const Matrix& matrix) {
        file.write(path, values_of(matrix), {matrix.rows(), matrix.cols()});
      };
      file.set_attributes(recorded_settings(settings_));
      file.set_attributes(attributes);
      write("/unmixing", published.unmixing);
      write("/mixing", published.mixing);
      file.write("/mean", values_of(signals_.mean()));
      if (const auto names = array_.column_names(); !names.empty()) file.write_strings("/columns", names);
      file.write("/trace", trace, {std::ssize(trace) / 2, 2});
      file.set_attributes({{"columns", "loss,gradient"}}, "/trace");
      write("/state/whitening", unmixing_.whitening());
      write("/state/weights", weights);
      file.close();
    };
  }

 private:
  const TrainSettings& settings_;
  const ArrayReader& array_;
  const Signals& signals_;
  Unmixing& unmixing_;
  Runtime& runtime_;
  std::vector<double> trace_;
  bool has_stalled_ = false;
};

/// Near the identity but not at it, which for a symmetric mixture is a saddle.
Matrix first_weights(Index order, Index seed) {
  Random random(seed, RandomUse::first_unmixing, 0);
  Matrix weights = Matrix::Identity(order, order);
  for (Index k = 0; k < weights.size(); ++k) weights.data()[k] += (random.uniform() - 0.5) / std::sqrt(order);
  return weights;
}

void match_model_file(TrainSettings& settings, const Signals& signals, Index seed, const Hdf5File& file) {
  if (file.attribute<Index>("fingerprint") != signals.fingerprint())
    throw InputError(
        fmt::format("cannot resume {}: it was trained on other signals\nGive those, or give -o another name.",
                    file.name()));
  SettingList list;
  settings.declare(list);
  list.integer("seed", seed, {0}, "");
  list.require_same(file.attributes(), file.name());
  const auto budget = file.attribute<Index>("iterations");
  settings.iterations = settings.iterations.value_or(budget);
  if (*settings.iterations < budget)
    throw InputError(
        fmt::format("cannot resume {}: --iterations was {} and is now {}\nA budget can only grow.",
                    file.name(), budget, *settings.iterations));
}

ArrayReader open_signals(const TrainSettings& settings, const Ranks& ranks) {
  require_same_on_all_ranks(ranks, array_path(settings.signals));
  std::optional<ArrayReader> array;
  ranks.on_each([&] {
    array.emplace(settings.signals, ArrayForm{.item_rank = 1, .batch_last = settings.batch_axis == "last"});
  });
  const Index channels = array->item_size();
  if (channels < 1 || channels > most_channels || array->items() <= settings.components.value_or(channels))
    throw InputError(
        fmt::format("{} has {} samples of {} channels\nThere may be up to {} channels, and there must be "
                    "more samples than "
                    "components. If a row is a channel, change --batch-axis.",
                    array->name(), array->items(), channels, most_channels));
  return std::move(*array);
}

}  // namespace

void TrainSettings::declare(SettingList& list) {
  list.argument("signals", signals, "An ARRAY with a sample in each row, and a channel in each column");
  list.choice("batch-axis", batch_axis, {"first", "last"}, "Which axis counts the samples").operational();
  list.integer("components", components, {1, most_channels},
               "Sources to find, in the strongest principal directions")
      .by_default("as many as the channels' rank");
  list.real("tolerance", tolerance, {1e-7, 1}, "Stop when no entry of the relative gradient is larger");
  list.integer("iterations", iterations, {1}, "The most updates").by_default("500").budget();
  run.declare(list);
}

TrainResult train(TrainSettings settings, Runtime& runtime) {
  const Ranks& ranks = runtime.ranks();
  const ArrayReader array = open_signals(settings, ranks);
  Run run(runtime, settings.run, {array.path()});
  run.plan_checkpoints(32 * array.item_size() * array.item_size());
  Signals signals(array, runtime);

  Matrix whitening;
  Matrix weights;
  std::vector<double> trace;
  RunStatus status;
  if (run.resumes()) require_same_on_all_ranks(ranks, settings.run.output.path);
  ranks.on_each([&] {
    if (!run.resumes()) {
      whitening = whitening_of(signals.covariance(), settings.components, array.name());
      weights = first_weights(whitening.rows(), runtime.seed());
      return;
    }
    const Hdf5File file = Hdf5File::open(settings.run.output.path, model_format);
    match_model_file(settings, signals, runtime.seed(), file);
    whitening = read_matrix(file.dataset("/state/whitening"), {-1, array.item_size()});
    weights = read_matrix(file.dataset("/state/weights"), {whitening.rows(), whitening.rows()});
    file.dataset("/trace").require_shape({-1, 2});
    trace = file.dataset("/trace").read_all<double>();
    status = RunStatus::of(file);
  });
  settings.iterations = settings.iterations.value_or(500);
  if (!settings.components && whitening.rows() < array.item_size())
    runtime.warn(fmt::format("the {} channels of {} vary in only {} directions, so there are as many sources",
                             array.item_size(), array.name(), whitening.rows()));

  Unmixing unmixing(signals, whitening, std::move(weights));
  UnmixingJob job(settings, array, signals, unmixing, std::move(trace), runtime);
  return {run.finish(job, status), array.items(), array.item_size(), whitening.rows(),
          unmixing.largest_gradient()};
}

}  // namespace infogeo::ica
