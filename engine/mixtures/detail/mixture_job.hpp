#pragma once

#include <optional>
#include <vector>

#include "engine/mixtures/detail/merges.hpp"
#include "engine/mixtures/detail/model.hpp"
#include "engine/mixtures/detail/row_shard.hpp"
#include "engine/mixtures/detail/start.hpp"
#include "engine/mixtures/training.hpp"

namespace infogeo::mixtures {

class MixtureJob final : public Job {
 public:
  /// The settings have their defaults filled in, but for the ridge, which `start` chooses. Collective, as are
  /// `start` and `resume`.
  MixtureJob(TrainSettings& settings, const ArrayReader& array, Survey survey, Runtime& runtime);

  void start();
  void resume(const Hdf5File& checkpoint);

  Index steps_done() const override { return steps_done_; }
  Index last_step() const override { return schedule_.last_step(); }
  std::string budget_name() const override { return "epochs"; }
  std::string ending() const override;
  std::string item_name() const override { return "rows"; }
  Index items_in(Index steps) const override { return schedule_.items_in(steps); }
  void step(Ballot& ballot) override;
  std::function<void(const OutputFile&)> snapshot(const RunStatus& status) override;

  Index components_in_use() const { return posterior_->in_use(); }
  /// The mean of the trace's bound over an epoch's worth of the last steps.
  std::optional<double> recent_bound() const;

 private:
  Index steps_per_epoch() const { return ceil_div(array_.items(), *settings_.svi.batch); }
  Index steps_per_round() const;
  double bound_on_sums(Index rows) const;
  /// A merge is final, so the components first get time to find their own shapes.
  Index steps_before_merges() const { return settings_.svi.kappa == 0 ? 5 : 20; }
  Prior prior_from_data(const Start& start);
  void start_from(const Start& start);
  void add_rows(const std::vector<double>& rows, const std::vector<Index>& labels, double weight);
  std::vector<double> stray_rows();
  void update_posterior() { posterior_.emplace(model_.prior, model_.statistics, runtime_.threads()); }

  TrainSettings& settings_;
  const ArrayReader& array_;
  Runtime& runtime_;
  Survey survey_;
  Moments layout_;
  Schedule schedule_;
  std::optional<RowShard> shard_;
  Tiles tiles_;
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
