#include "engine/mixtures/training.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <mutex>
#include <set>

#include "engine/io/errors.hpp"

namespace infogeo::mixtures {
namespace {

constexpr Index most_statistics = Index{1} << 26;

void require_feasible(const TrainOptions& options, const ArrayReader& array) {
  const Moments layout = options.layout(array.item_size());
  if (array.items() < options.components) {
    throw input_error("{} has {} row{}, fewer than the {} components\nLower {}.", array.name(), array.items(),
                      array.items() == 1 ? "" : "s", options.components, key("components"));
  }
  if (layout.columns > most_statistics || layout.size() > most_statistics / options.components) {
    throw input_error(
        "{} components over the {} columns of {} would have more than {} parameters\nUse fewer of either{}. "
        "The first axis must count the rows.",
        options.components, layout.columns, array.name(), most_statistics,
        layout.diagonal ? "" : fmt::format(", or {}", key("covariance", "diagonal")));
  }
  if (*options.degrees_of_freedom <= layout.block() - 1) {
    throw input_error("{} is {}, but with {} columns it must be above {}", key("degrees-of-freedom"),
                      *options.degrees_of_freedom, layout.columns, layout.block() - 1);
  }
}

void check_constant_columns(const std::vector<Index>& constant, const ArrayReader& array,
                            std::optional<double> ridge, const Runtime& runtime) {
  if (constant.empty()) return;
  const std::string found =
      fmt::format("{} of {} is constant{}", column_name(array, constant[0]), array.name(),
                  constant.size() > 1 ? fmt::format(" (as are {} more)", constant.size() - 1) : "");
  if (ridge == 0)
    throw InputError(found + fmt::format("\nLeave it out, or give a {} above 0.", key("ridge")));
  runtime.note(fmt::format("{}, so every component gets the same variance there", found));
}

constexpr Index trace_columns = 5;
constexpr Index bound_column = 3;
constexpr const char* trace_column_names = "step,rows,step_size,bound,components_in_use";

std::string fingerprint_text(std::uint64_t fingerprint) { return fmt::format("{:016x}", fingerprint); }

/// Far enough below the clusters' own variances, however far apart those lie, and above the sums' rounding.
double ridge_for(const Start& start, const Moments& layout) {
  double ridge = 1e-10;
  for (Index j = 0; j < layout.columns; ++j) {
    if (const double within = start.within[layout.place(j, j)]; within > 1e-24)
      ridge = std::min(ridge, std::max(1e-5 * within, 1e-14));
  }
  return ridge;
}

}  // namespace

void TrainOptions::complete(const ArrayReader& array, std::optional<Index> steps) {
  if (!weight_prior) weight_prior = 1.0 / components;
  if (!degrees_of_freedom) degrees_of_freedom = array.item_size();
  // A row costs far less than a document and says less, so batches are larger than for topics.
  const bool has_schedule = svi.batch || kappa;
  const Index rows = array.items();
  if (!svi.batch) svi.batch = rows <= 16384 ? rows : std::clamp<Index>(rows / 50, 2048, 16384);
  // A step on all rows has no noise to average out, so it goes the whole way, and shows when it is done.
  const bool is_exact = !has_schedule && svi.batch == rows;
  svi.kappa = *(kappa = kappa.value_or(is_exact ? 0 : 0.5));
  if (is_exact && !svi.epochs && !tolerance) tolerance = 1e-4;
  if (!svi.epochs)
    svi.epochs = svi.epochs_to_reach(std::max(default_steps, steps.value_or(0)), array.items());
  require_feasible(*this, array);
}

Survey survey_for_training(const Items& rows, const TrainOptions& options, const Hdf5File* checkpoint,
                           const Runtime& runtime) {
  const ArrayReader& array = rows.array();
  const Index sample_rows = std::min(array.items(), std::max<Index>(8192, 32 * options.components));
  Survey survey = survey_rows(rows, sample_rows, runtime);
  if (checkpoint != nullptr) {
    require_trained_on(*checkpoint, array, survey.fingerprint);
    // The statistics are in the units of the release that began them.
    if (const Units stored = Model::read(*checkpoint).units; stored.scale != survey.units.scale)
      survey = {.units = stored, .reach = HUGE_VAL, .fingerprint = survey.fingerprint};
  }
  if (options.covariance_prior) survey.grid_variances.clear();  // then the model is the textbook's
  survey.grid_variances.resize(array.item_size());
  const std::vector<Index>& outliers = survey.outliers;
  if (!outliers.empty())
    runtime.warn(fmt::format(
        "these rows of {} lie far from all others, and get no weight in the fit: {}{}", array.name(),
        fmt::join(std::span(outliers).first(std::min<std::size_t>(outliers.size(), 20)), ", "),
        outliers.size() > 20 ? fmt::format(", and {} more", outliers.size() - 20) : ""));
  check_constant_columns(survey.constant_columns, array, options.ridge, runtime);
  return survey;
}

MixtureJob::MixtureJob(TrainOptions& options, const Items& rows, Survey survey, Runtime& runtime)
    : options_(options),
      array_(rows.array()),
      runtime_(runtime),
      survey_(std::move(survey)),
      layout_(options.layout(array_.item_size())),
      schedule_(options.svi, array_.items()),
      tiles_(open_tiles(layout_, options.components, runtime, survey_.grid_variances)) {
  Device& device = runtime.device();
  runtime.ranks().on_each([&] {
    shard_.emplace(rows, survey_.units, *options.svi.batch, options.resident, runtime);
    e_step_ = open_e_step(*shard_, tiles_, layout_, options.components, survey_.grid_variances, device);
  });
}

// One natural-gradient step on the weights and components (Hoffman, Blei, Wang and Paisley, 2013).
void MixtureJob::step(StopVotes& votes) {
  const Minibatch batch = schedule_.minibatch(steps_done_);
  const Index count = std::ssize(model_.statistics);
  const Ranks& ranks = runtime_.ranks();

  // Each rank turns its rows of the batch into statistics.
  runtime_.phases().enter(Phase::compute);
  const double most_entropy = batch.positions.size() * std::log(model_.components());
  BatchSums mine{{count + round_.size(), std::max(bound_on_sums(batch.positions.size()), most_entropy),
                  runtime_.threads()}};
  e_step_->add_batch(batch, *posterior_, round_, mine);

  // The ranks sum them, as integers.
  runtime_.phases().enter(Phase::all_reduce);
  votes.count_with(ranks, 0);
  const std::vector<double> sums = mine.statistics.totals(ranks);
  const double bound = mine.log_normaliser.totals(ranks)[0] / batch.positions.size() -
                       posterior_->divergence() / array_.items() - model_.units.log_volume();
  if (!std::isfinite(bound))
    throw Error(fmt::format("the bound is not finite in step {}\nRaise {}.", steps_done_ + 1, key("ridge")));

  // Every rank takes the same step, toward the posterior that an array of such batches would give.
  runtime_.phases().enter(Phase::update);
  const double rate = schedule_.step_size(steps_done_);
  const double batches = static_cast<double>(array_.items()) / batch.positions.size();
  for (Index p = 0; p < count; ++p)
    model_.statistics[p] = (1 - rate) * model_.statistics[p] + rate * batches * sums[p];
  for (std::size_t p = 0; p < round_.sums.size(); ++p) round_.sums[p] += sums[p];
  ++steps_done_;
  const bool round_ends = !options_.no_merges && steps_done_ >= steps_before_merges() &&
                          (steps_done_ - steps_before_merges()) % steps_per_round() == 0;
  if (round_ends) round_.close(model_.prior, model_.statistics);
  update_posterior();
  if (round_ends) round_ = MergeRound::open(*posterior_, layout_, steps_done_ / steps_per_round());

  trace_.insert(trace_.end(), {static_cast<double>(steps_done_), static_cast<double>(items_in(steps_done_)),
                               rate, bound, static_cast<double>(components_in_use())});
}

std::string MixtureJob::ending() const {
  constexpr Index calm_steps = 4;  // in which each component is tried with each of its neighbours
  if (!options_.tolerance || steps_done_ <= steps_before_merges() + calm_steps) return "";
  const double* last = &trace_[(steps_done_ - 1) * trace_columns];
  const double* earlier = last - calm_steps * trace_columns;
  const bool is_calm =
      last[bound_column + 1] == earlier[bound_column + 1] &&
      std::abs(last[bound_column] - earlier[bound_column]) < calm_steps * *options_.tolerance;
  return is_calm ? "converged" : "";
}

/// An epoch, or fewer rows if they are plenty for the parameters: too few would favour every merge.
Index MixtureJob::steps_per_round() const {
  const Index rows = std::max<Index>(1 << 15, 200 * std::ssize(model_.statistics));
  return std::min(steps_per_epoch(), ceil_div(rows, *options_.svi.batch));
}

/// In standard units a column's squares add up to the number of rows, or to twice that if its centre rounds
/// badly.
double MixtureJob::bound_on_sums(Index rows) const {
  return std::min(2.0 * array_.items(), rows * survey_.reach * survey_.reach) +
         rows * std::ranges::max(survey_.grid_variances);
}

/// scikit-learn's prior is the covariance of all rows, which swamps clusters that lie far apart. So by
/// default ours is that within the start's clusters, and a mean is drawn as far out as those lie. The ridge
/// enters nu times, so that a constant column has the same variance in every component, and favours none.
Prior MixtureJob::prior_from_data(const Start& start) {
  BoundedSums mine(layout_.size(), bound_on_sums(array_.items()), runtime_.threads());
  shard_->for_each_tile({0, {0, array_.items()}}, open_tiles(layout_, 1, runtime_),
                        [&](Tile& tile, int thread) {
                          std::fill_n(tile.table().data, tile.size(), 1.0);
                          mine.add(thread, tile.weighted_moments());
                        });
  const std::vector<double> sums = mine.totals(runtime_.ranks());
  const auto rows = static_cast<double>(array_.items() - std::ssize(survey_.outliers));
  const auto covariance = [&](Index i, Index j) {
    return (sums[layout_.place(i, j)] - sums[1 + i] * sums[1 + j] / rows) / std::max(rows - 1, 1.0);
  };
  double spread = 0;  // of all rows, in units of a cluster's
  for (Index j = 0; j < layout_.columns; ++j)
    spread +=
        covariance(j, j) / (start.within[layout_.place(j, j)] + 1e-6) / static_cast<double>(layout_.columns);
  const double mean_prior =
      options_.mean_prior.value_or(options_.covariance_prior ? 1 : 1 / std::max(spread, 1.0));

  constexpr double prior_rows = 3;
  Prior prior{layout_, *options_.weight_prior, *options_.degrees_of_freedom, *options_.ridge, sums};
  for (double& moment : prior.moments) moment *= mean_prior / rows;
  layout_.for_each_product([&](Index i, Index j, Index place) {
    const double scatter = options_.covariance_prior ? *options_.covariance_prior * covariance(i, j)
                                                     : prior_rows * start.within[place];
    prior.moments[place] = scatter + mean_prior * (sums[1 + i] / rows) * (sums[1 + j] / rows) +
                           (i == j ? prior.nu * prior.ridge : 0);
  });
  return prior;
}

void MixtureJob::add_rows(const std::vector<double>& rows, const std::vector<Index>& labels, double weight) {
  for (const double* z = rows.data(); const Index label : labels) {
    double* sums = &model_.statistics[label * layout_.size()];
    sums[0] += weight;
    for (Index i = 0; i < layout_.columns; ++i) sums[1 + i] += weight * z[i];
    layout_.for_each_product([&](Index i, Index j, Index place) {
      sums[place] += weight * (z[i] * z[j] + (i == j ? survey_.grid_variances[i] : 0));
    });
    z += layout_.columns;
  }
  update_posterior();
}

void MixtureJob::start_from(const Start& start) {
  model_ = {array_.column_names(), survey_.units, prior_from_data(start),
            std::vector(options_.components * layout_.size(), 0.0)};
  add_rows(survey_.sample, start.labels, static_cast<double>(array_.items()) / std::ssize(start.labels));
}

/// The rows, up to a few hundred, that lie farthest beyond where any component would put one by chance.
std::vector<double> MixtureJob::stray_rows() {
  constexpr std::size_t most = 256;
  const auto d = static_cast<double>(layout_.columns);
  const double odds = std::log(array_.items()) + 10;
  const double by_chance = d + 2 * std::sqrt(d * odds) + 2 * odds;  // Laurent and Massart (2000)
  std::vector<double> distances;
  for (const Component& one : posterior_->components()) {
    for (const double coefficient : one.distance) distances.push_back(one.nu * coefficient);
  }
  std::multiset<std::vector<double>> strays;  // the squared distance, then the row
  const auto offer = [&](std::vector<double> stray) {
    strays.insert(std::move(stray));
    if (strays.size() > most) strays.erase(strays.begin());
  };
  std::mutex adding;
  shard_->for_each_tile({0, {0, array_.items()}}, tiles_, [&](Tile& tile, int /*thread*/) {
    tile.evaluate(distances);
    for (Index i = 0; i < tile.size(); ++i) {
      double nearest = HUGE_VAL;
      for (Index k = 0; k < options_.components; ++k) nearest = std::min(nearest, tile.table()[k][i]);
      if (nearest < by_chance) continue;
      std::vector stray{nearest};
      for (Index j = 0; j < layout_.columns; ++j) stray.push_back(tile.column(j)[i]);
      const std::scoped_lock lock(adding);
      offer(std::move(stray));
    }
  });
  std::vector<double> rows;
  for (const auto& stray : std::exchange(strays, {})) rows.insert(rows.end(), stray.begin(), stray.end());
  const std::vector<double> all = runtime_.ranks().join(std::exchange(rows, {}));
  for (auto at = all.begin(); at != all.end(); at += 1 + layout_.columns)
    offer({at, at + 1 + layout_.columns});
  for (const auto& stray : strays) rows.insert(rows.end(), stray.begin() + 1, stray.end());
  return rows;
}

void MixtureJob::start() {
  const Index seed = runtime_.seed();
  const Start start = find_start(survey_, layout_, options_.components, seed, runtime_.threads());
  if (!options_.ridge) options_.ridge = ridge_for(start, layout_);
  start_from(start);

  // The sample may have missed a small cluster. Components that only cut up others are spared for it.
  const Index spare = std::min(options_.components / 4, options_.components - start.clusters);
  if (spare == 0 || std::ssize(start.labels) == array_.items()) return;
  const std::vector<double> strays = stray_rows();
  const View<const double, 2> rows{strays.data(), {std::ssize(strays) / layout_.columns, layout_.columns}};
  if (rows.extents[0] < 5) return;
  start_from(find_start(survey_, layout_, options_.components - spare, seed, runtime_.threads()));
  std::vector<Index> labels = kmeans_labels(rows, spare, seed, runtime_.threads());
  for (Index& label : labels) label += options_.components - spare;
  add_rows(strays, labels, 1);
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
  round_ = MergeRound::read(checkpoint, model_.components(), layout_.size());
}

std::function<void(const OutputFile&)> MixtureJob::snapshot(const RunStatus& status) {
  const Attributes data = {{"path", array_.name()},
                           {"rows", array_.items()},
                           {"columns", layout_.columns},
                           {"outliers", std::ssize(survey_.outliers)},
                           {"fingerprint", fingerprint_text(survey_.fingerprint)}};
  return [this, status, data, steps = steps_done_, model = model_, round = round_,
          trace = trace_](const OutputFile& output) {
    Hdf5File file = Hdf5File::create(output, model_format);
    model.write(file);
    round.write(file);
    file.write("/trace", trace, {steps, trace_columns});
    file.set_attributes({{"columns", trace_column_names}}, "/trace");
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
  throw input_error(
      "cannot resume {}: {} has other content than {}, on which it was trained\nGive that array, or give {} "
      "another name.",
      checkpoint.name(), array.name(), checkpoint.attribute<std::string>("path", "/data"), key("output"));
}

}  // namespace infogeo::mixtures
