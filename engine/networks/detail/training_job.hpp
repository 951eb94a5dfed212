#pragma once

#include "engine/networks/detail/trainer.hpp"
#include "engine/networks/training.hpp"

namespace infogeo::networks {

/// Training with its trace, its validation and its checkpoints.
class TrainingJob final : public Job {
 public:
  TrainingJob(const TrainSettings& settings, const Model& model, std::int64_t fingerprint, Examples& examples,
              Curriculum& curriculum, Runtime& runtime);

  Index checkpoint_bytes() { return trainer_.state().bytes() + static_cast<Index>(weights_.view().bytes()); }
  /// Before `prepare`.
  void penalise(const Tangents& tangents) { trainer_.penalise(settings_.tangents, tangents); }
  /// Once, before the first step. `checkpoint` may be null. Collective.
  void prepare(const Hdf5File* checkpoint);

  Index steps_done() const override { return steps_done_; }
  Index last_step() const override { return curriculum_.last_step(); }
  std::string budget_name() const override { return "epochs"; }
  std::string ending() const override;
  std::string item_name() const override { return "examples"; }
  Index items_in(Index steps) const override { return curriculum_.examples_before(steps); }
  void step(Ballot& ballot) override;
  std::function<void(const OutputFile&)> snapshot(const RunStatus& status) override;

  /// Scores the network that is saved. `test` may be null. Collective.
  void evaluate(Examples* test, TrainResult& result);

 private:
  void record();
  Scores validate();
  /// Leaves in `weights_` the best so far if the run stops early, and else the latest.
  void choose_weights();
  [[noreturn]] void report_divergence() const;

  const TrainSettings& settings_;
  const Model& model_;
  std::int64_t fingerprint_;
  Examples& examples_;
  Curriculum& curriculum_;
  Runtime& runtime_;
  Trainer trainer_;
  Vector weights_;
  Vector best_weights_;
  float best_loss_ = std::numeric_limits<float>::max();
  float best_epoch_ = 0;
  Index steps_done_ = 0;
  std::vector<double> trace_;
  std::vector<double> trace_seconds_;
  double earlier_seconds_ = 0;
  Stopwatch clock_;
};

}  // namespace infogeo::networks
