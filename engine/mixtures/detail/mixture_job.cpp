#include "engine/mixtures/detail/mixture_job.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>
#include <numeric>

#include "engine/mixtures/detail/bounded_sums.hpp"
#include "engine/mixtures/detail/kmeans.hpp"
#include "engine/mixtures/summary.hpp"
#include "engine/runtime/reproducible_sum.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::mixtures {
namespace {

constexpr Index trace_columns = 5;
constexpr Index bound_column = 3;
constexpr const char* trace_column_names = "step,rows,step_size,bound,components_in_use";
/// A merge is final, so the components first get time to find their own shapes.
constexpr Index steps_before_merges = 20;

std::string fingerprint_text(std::uint64_t fingerprint) { return fmt::format("{:016x}", fingerprint); }

}  // namespace

MixtureJob::MixtureJob(const TrainSettings& settings, const ArrayReader& array, Survey survey,
                       Runtime& runtime)
    : settings_(settings),
      array_(array),
      runtime_(runtime),
      survey_(std::move(survey)),
      layout_{array.item_size(), settings.covariance == "diagonal"},
      schedule_(settings.svi, array.items()),
      tiles_(open_tiles(layout_, settings.components, runtime)) {
  runtime.ranks().on_each(
      [&] { shard_.emplace(array, survey_.units, *settings.svi.batch, settings.resident, runtime); });
}

// One natural-gradient step on the weights and components (Hoffman, Blei, Wang and Paisley, 2013).
void MixtureJob::step(Ballot& ballot) {
  const Minibatch batch = schedule_.minibatch(steps_done_);
  const Index count = std::ssize(model_.statistics);
  const Ranks& ranks = runtime_.ranks();

  // Each rank turns its rows of the batch into statistics.
  runtime_.phases().enter(Phase::compute);
  BoundedSums mine(count + round_.size(), bound_on_sums(batch.positions.size()), runtime_.threads());
  ReproducibleSums log_normaliser(1);
  std::mutex adding;
  shard_->for_each_tile(batch, tiles_, [&](Tile& tile, int thread) {
    tile.evaluate(posterior_->expected_log_joint());
    const std::span<const double> logs = tile.normalise();
    mine.add(thread, tile.weighted_moments());
    for (Index pair = 0; pair < round_.size(); ++pair)
      mine.add(thread, count + pair, round_.entropy_lost(pair, tile.table()));
    const double sum = std::accumulate(logs.begin(), logs.end(), 0.0);
    const std::scoped_lock lock(adding);
    log_normaliser.add(0, sum);
  });

  // The ranks sum them, as integers.
  runtime_.phases().enter(Phase::all_reduce);
  ballot.count_with(ranks, 0);
  const std::vector<double> sums = mine.totals(ranks);
  const double bound = log_normaliser.totals(ranks)[0] / batch.positions.size() -
                       posterior_->divergence() / array_.items() - model_.units.log_volume();
  if (!std::isfinite(bound))
    throw Error(fmt::format("the bound is not finite in step {}\nRaise --ridge.", steps_done_ + 1));

  // Every rank takes the same step, toward the posterior that an array of such batches would give.
  runtime_.phases().enter(Phase::update);
  const double rate = schedule_.step_size(steps_done_);
  const double batches = static_cast<double>(array_.items()) / batch.positions.size();
  for (Index p = 0; p < count; ++p)
    model_.statistics[p] = (1 - rate) * model_.statistics[p] + rate * batches * sums[p];
  for (std::size_t p = 0; p < round_.sums.size(); ++p) round_.sums[p] += sums[p];
  ++steps_done_;
  const bool round_ends = !settings_.no_merges && steps_done_ >= steps_before_merges &&
                          (steps_done_ - steps_before_merges) % steps_per_round() == 0;
  if (round_ends) round_.close(model_.prior, model_.statistics);
  update_posterior();
  if (round_ends) round_ = MergeRound::open(*posterior_, layout_, steps_done_ / steps_per_round());

  trace_.insert(trace_.end(), {static_cast<double>(steps_done_), static_cast<double>(items_in(steps_done_)),
                               rate, bound, static_cast<double>(components_in_use())});
}

/// An epoch, or fewer rows if they are plenty for the parameters: too few would favour every merge.
Index MixtureJob::steps_per_round() const {
  const Index rows = std::max<Index>(1 << 15, 200 * std::ssize(model_.statistics));
  return std::min(steps_per_epoch(), ceil_div(rows, *settings_.svi.batch));
}

/// In standard units a column's squares add up to the number of rows, or to twice that if its centre rounds
/// badly.
double MixtureJob::bound_on_sums(Index rows) const {
  return std::min(2.0 * array_.items(), rows * survey_.reach * survey_.reach);
}

/// The mean and the covariance of all rows, as in scikit-learn. The ridge enters nu times, so that a constant
/// column has the same variance in every component, and favours none.
Prior MixtureJob::prior_from_data() {
  const Index rows = array_.items();
  BoundedSums mine(layout_.size(), bound_on_sums(rows), runtime_.threads());
  shard_->for_each_tile({0, {0, rows}}, open_tiles(layout_, 1, runtime_), [&](Tile& tile, int thread) {
    std::fill_n(tile.table().data, tile.size(), 1.0);
    mine.add(thread, tile.weighted_moments());
  });
  const std::vector<double> sums = mine.totals(runtime_.ranks());

  Prior prior{layout_, *settings_.weight_prior, *settings_.degrees_of_freedom, settings_.ridge, sums};
  for (double& moment : prior.moments) moment *= settings_.mean_prior / rows;
  layout_.for_each_product([&](Index i, Index j, Index place) {
    const double of_means = sums[1 + i] / rows * (sums[1 + j] / rows);
    const double covariance = (sums[place] - rows * of_means) / std::max<Index>(rows - 1, 1);
    prior.moments[place] = settings_.covariance_prior * covariance + settings_.mean_prior * of_means +
                           (i == j ? prior.nu * prior.ridge : 0);
  });
  return prior;
}

void MixtureJob::start() {
  model_ = {array_.column_names(), survey_.units, prior_from_data(),
            std::vector(settings_.components * layout_.size(), 0.0)};
  const Index rows = std::ssize(survey_.sample) / layout_.columns;
  const View<const double, 2> sample{survey_.sample.data(), {rows, layout_.columns}};
  const std::vector<Index> labels =
      kmeans_labels(sample, settings_.components, runtime_.seed(), runtime_.threads());

  const double weight = static_cast<double>(array_.items()) / rows;
  for (Index row = 0; row < rows; ++row) {
    const double* z = sample[row];
    double* sums = &model_.statistics[labels[row] * layout_.size()];
    sums[0] += weight;
    for (Index i = 0; i < layout_.columns; ++i) sums[1 + i] += weight * z[i];
    layout_.for_each_product([&](Index i, Index j, Index place) { sums[place] += weight * z[i] * z[j]; });
  }
  update_posterior();
}

void MixtureJob::resume(const Hdf5File& checkpoint) {
  // A file that is damaged anywhere is not to be replaced, or passed as finished.
  runtime_.ranks().on_root([&] { checkpoint.verify(); });
  model_ = Model::read(checkpoint);
  steps_done_ = checkpoint.attribute<Index>("steps_done");
  const Dataset trace = checkpoint.dataset("/trace");
  trace.require_shape({std::max<Index>(steps_done_, 0), trace_columns});
  trace_ = trace.read_all<double>();
  update_posterior();
  if (!checkpoint.has("/state/merge_pairs")) return;

  const Dataset pairs = checkpoint.dataset("/state/merge_pairs");
  pairs.require_shape({-1, 2});
  round_.pairs = pairs.read_all<Index>();
  if (!std::ranges::all_of(round_.pairs,
                           [this](Index k) { return Range{0, model_.components()}.contains(k); }))
    throw InputError(fmt::format("{} is damaged: it names a component that does not exist", pairs.name()));
  const Dataset sums = checkpoint.dataset("/state/merge_sums");
  sums.require_shape({std::ssize(model_.statistics) + round_.size()});
  round_.sums = sums.read_all<double>();
}

std::function<void(const OutputFile&)> MixtureJob::snapshot(const RunStatus& status) {
  const Attributes data = {{"path", array_.name()},
                           {"rows", array_.items()},
                           {"columns", layout_.columns},
                           {"fingerprint", fingerprint_text(survey_.fingerprint)}};
  return [this, status, data, steps = steps_done_, model = model_, round = round_,
          trace = trace_](const OutputFile& output) {
    Hdf5File file = Hdf5File::create(output, model_format);
    model.write(file);
    if (round.size() > 0) {
      file.write("/state/merge_pairs", round.pairs, {round.size(), 2});
      file.write("/state/merge_sums", round.sums);
    }
    file.write("/trace", trace, {steps, trace_columns});
    file.set_attributes({{"columns", trace_column_names}}, "/trace");
    file.set_attributes(recorded_settings(settings_));
    file.set_attributes(status.attributes());
    file.set_attributes({{"seed", runtime_.seed()}, {"steps_done", steps}});
    file.set_attributes(data, "/data");
    file.close();
  };
}

std::optional<double> MixtureJob::recent_bound() const {
  const Index steps = std::min(steps_done_, steps_per_epoch());
  if (steps == 0) return std::nullopt;
  double sum = 0;
  for (Index step = steps_done_ - steps; step < steps_done_; ++step)
    sum += trace_[step * trace_columns + bound_column];
  return sum / steps;
}

void require_trained_on(const Hdf5File& checkpoint, const ArrayReader& array,
                        std::optional<std::uint64_t> fingerprint) {
  if (checkpoint.attribute<Index>("rows", "/data") == array.items() &&
      checkpoint.attribute<Index>("columns", "/data") == array.item_size() &&
      (!fingerprint ||
       checkpoint.attribute<std::string>("fingerprint", "/data") == fingerprint_text(*fingerprint)))
    return;
  throw InputError(
      fmt::format("cannot resume {}: {} has other content than {}, on which it was trained\n"
                  "Give that array, or give -o another name.",
                  checkpoint.name(), array.name(), checkpoint.attribute<std::string>("path", "/data")));
}

}  // namespace infogeo::mixtures
