#pragma once

#include <optional>
#include <vector>

#include "engine/mixtures/detail/e_step.hpp"
#include "engine/mixtures/detail/start.hpp"
#include "engine/mixtures/model.hpp"
#include "engine/runtime/run_loop.hpp"
#include "engine/svi/schedule.hpp"

namespace infogeo::mixtures {

struct TrainOptions {
  static constexpr Index default_steps = 500;

  Index components = 10;
  CovarianceForm covariance = CovarianceForm::full;
  std::optional<double> weight_prior;
  std::optional<double> mean_prior;
  std::optional<double> covariance_prior;
  std::optional<double> degrees_of_freedom;
  std::optional<double> ridge;
  bool no_merges = false;
  Resident resident = Resident::automatic;
  std::optional<double> kappa;
  std::optional<double> tolerance;
  SviSettings svi;  // `complete` sets its kappa

  Moments layout(Index columns) const { return {columns, covariance == CovarianceForm::diagonal}; }
  /// Fills in the defaults, and throws unless the options suit the array. `steps` is the user's limit, if
  /// any.
  void complete(const ArrayReader& array, std::optional<Index> steps);
};

/// Surveys the rows for a new fit, or for the one that `checkpoint` holds, and tells of outliers and constant
/// columns. Collective.
Survey survey_for_training(const Items& rows, const TrainOptions& options, const Hdf5File* checkpoint,
                           const Runtime& runtime);

/// Fits a Bayesian Gaussian mixture by stochastic variational inference.
class MixtureJob final : public Job {
 public:
  /// The options have their defaults filled in, but for the ridge, which `start` chooses. Collective, as are
  /// `start` and `resume`.
  MixtureJob(TrainOptions& options, const Items& rows, Survey survey, Runtime& runtime);

  void start();
  void resume(const Hdf5File& checkpoint);

  Index steps_done() const override { return steps_done_; }
  Index last_step() const override { return schedule_.last_step(); }
  std::string budget_name() const override { return "epochs"; }
  std::string ending() const override;
  std::string item_name() const override { return "rows"; }
  Index items_in(Index steps) const override { return schedule_.items_in(steps); }
  void step(StopVotes& votes) override;
  std::function<void(const OutputFile&)> snapshot(const RunStatus& status) override;

  Index components_in_use() const { return posterior_->in_use(); }
  /// The mean of the trace's bound over an epoch's worth of the last steps.
  std::optional<double> recent_bound() const;

 private:
  Index steps_per_epoch() const { return ceil_div(array_.items(), *options_.svi.batch); }
  Index steps_per_round() const;
  double bound_on_sums(Index rows) const;
  /// A merge is final, so the components first get time to find their own shapes.
  Index steps_before_merges() const { return options_.svi.kappa == 0 ? 5 : 20; }
  Prior prior_from_data(const Start& start);
  void start_from(const Start& start);
  void add_rows(const std::vector<double>& rows, const std::vector<Index>& labels, double weight);
  std::vector<double> stray_rows();
  void update_posterior() { posterior_.emplace(model_.prior, model_.statistics, runtime_.threads()); }

  TrainOptions& options_;
  const ArrayReader& array_;
  Runtime& runtime_;
  Survey survey_;
  Moments layout_;
  Schedule schedule_;
  std::optional<RowShard> shard_;
  Tiles tiles_;
  std::unique_ptr<EStep> e_step_;
  Model model_;
  std::optional<Posterior> posterior_;
  MergeRound round_;
  std::vector<double> trace_;
  Index steps_done_ = 0;
};

/// Throws unless the checkpoint's rows had the array's shape and, if it is given, its fingerprint.
void require_trained_on(const Hdf5File& checkpoint, const ArrayReader& array,
                        std::optional<std::uint64_t> fingerprint);

}  // namespace infogeo::mixtures
