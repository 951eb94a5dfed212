#pragma once

#include <optional>
#include <span>

#include "engine/networks/detail/trainer.hpp"
#include "engine/runtime/run_loop.hpp"

namespace infogeo::networks {

/// A trained network's scores on each set of examples that there is.
struct Evaluation {
  Scores train;
  std::optional<Scores> validation;
  std::optional<Scores> test;
};

/// Training with its trace, its validation and its checkpoints.
class TrainingJob final : public Job {
 public:
  /// The settings are complete. With a `patience`, the job keeps its best epoch, and ends after that many
  /// with no
  /// better validation loss. The `fingerprint` of the examples goes into the checkpoints.
  TrainingJob(const LearningSettings& settings, std::optional<Index> patience, const Model& model,
              std::int64_t fingerprint, Examples& examples, Curriculum& curriculum, Runtime& runtime);

  Index checkpoint_bytes() { return trainer_.state().bytes() + static_cast<Index>(weights_.view().bytes()); }
  /// Call it before `prepare`.
  void penalise(const TangentSettings& settings, const Tangents& tangents) {
    trainer_.penalise(settings, tangents);
  }
  /// Call it once, before the first step. `checkpoint` may be null. `is_pretrained` says that the model's
  /// first
  /// layer was trained already, on plain features. Collective.
  void prepare(const Hdf5File* checkpoint, bool is_pretrained);

  Index steps_done() const override { return steps_done_; }
  Index last_step() const override { return curriculum_.last_step(); }
  std::string budget_name() const override { return "epochs"; }
  std::string ending() const override;
  std::string item_name() const override { return "examples"; }
  Index items_in(Index steps) const override { return curriculum_.examples_before(steps); }
  void step(StopVotes& votes) override;
  std::function<void(const OutputFile&)> snapshot(const RunStatus& status) override;

  /// Scores the network that is saved. `test` may be null. Collective.
  Evaluation evaluate(Examples* test);

 private:
  void record();
  Scores validate();
  /// Leaves in `weights_` the best so far if the run stops early, and else the latest.
  void choose_weights();
  [[noreturn]] void report_divergence() const;

  const LearningSettings& settings_;
  std::optional<Index> patience_;
  const Model& model_;
  std::int64_t fingerprint_;
  Examples& examples_;
  Curriculum& curriculum_;
  Runtime& runtime_;
  Trainer trainer_;
  DeviceVector weights_;
  DeviceVector best_weights_;
  float best_loss_ = std::numeric_limits<float>::max();
  float best_epoch_ = 0;
  Index steps_done_ = 0;
  std::vector<double> trace_;
  std::vector<double> trace_seconds_;
  double earlier_seconds_ = 0;
  Stopwatch clock_;
};

/// K-FAC learns a few examples by heart, noise and all, unless its weights decay; but decay blurs a function
/// that has no noise. So short runs on four fifths of the examples say which suits them. Collective.
double weight_decay_by_trial(LearningSettings settings, Model model, const ExampleSource& source,
                             std::span<const std::int32_t> groups, Runtime& runtime);

}  // namespace infogeo::networks
