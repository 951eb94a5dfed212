#pragma once

#include <memory>

#include "engine/networks/detail/state.hpp"
#include "engine/networks/examples.hpp"
#include "engine/networks/passes.hpp"
#include "engine/networks/settings.hpp"

namespace infogeo::networks {

class BatchNorm;

/// A term that is added to the loss for the gradient, but not for the reported scores.
struct Penalty {
  virtual ~Penalty() = default;

  /// Adds this rank's part of the gradient of its mean over the batch. Collective.
  virtual void add_gradient(Index step, const Batch& batch, const float* weights, float* gradient) = 0;
  /// An epoch has not lowered the validation loss.
  virtual void note_stall() {}
};

/// A network in training, and the mean loss of its current batch. What sums over the batch is collective, and
/// gives every rank the same bits.
class Learner {
 public:
  /// Starts from the model's weights.
  Learner(const Model& model, bool batch_norm, State& state, Runtime& runtime);
  ~Learner();

  const Architecture& architecture() const { return architecture_; }
  Runtime& runtime() const { return runtime_; }
  NetworkKernels<float>& kernels() const { return kernels_; }
  const DeviceVector& parameters() const { return parameters_; }
  Index size() const { return parameters_.view().size(); }

  /// The penalty must outlive the steps.
  void add_penalty(Penalty& penalty) { penalty_ = &penalty; }

  void begin(Index step, const Batch& batch);
  Index step() const { return step_; }
  const Batch& batch() const { return batch_; }
  Index batch_size() const { return batch_.size; }

  /// The gradient at `weights`, followed by the batch's sums of losses and of errors: `size() + 2` values.
  void find_gradient(const float* weights, float* out);
  double loss_at(const float* weights);

  // These follow a `find_gradient`, with no `loss_at` between.

  const Passes<float>& passes() const { return passes_; }
  /// Gives the passes each row's deltas for a target drawn from the model.
  void sample_deltas();
  /// The exact Fisher of the batch, times `direction`.
  void multiply_by_fisher(const float* direction, float* out);

  /// Inner products. Every rank gets the root's values, so that all take the same branches.
  std::vector<double> dots(Block<const float> vectors, const float* other);
  double dot(const float* a, const float* b) { return dots({a, 1, size()}, b)[0]; }
  /// The parameters as plain layers' weights.
  void copy_weights(float* out) const;
  Scores score(Examples& examples, std::span<const std::int32_t> chosen, const float* weights);

 private:
  /// Adds to `sums`, times `keep`, this rank's sums of losses and of errors.
  void forward(const Batch& batch, const float* weights, BatchNorm* normalisation, float* sums, float keep);
  Scores mean_of_sums(Index count);

  const Architecture& architecture_;
  Runtime& runtime_;
  NetworkKernels<float>& kernels_;
  DeviceVector parameters_;
  Buffer<float> units_;
  std::unique_ptr<BatchNorm> batch_norm_;
  Passes<float> passes_;
  Buffer<float> row_scores_;
  DeviceVector sums_;
  Buffer<double> products_;
  Penalty* penalty_ = nullptr;
  Index step_ = 0;
  Batch batch_;
};

/// An optimiser.
class UpdateRule {
 public:
  virtual ~UpdateRule() = default;

  /// Moves the learner's parameters, at which `gradient` has just been found. `share` is the schedule's, from
  /// 0 to 1. Collective.
  virtual void update(const float* gradient, double share) = 0;
  /// The learner's weights have been multiplied by `factor`.
  virtual void follow_scaling(float /*factor*/) {}
};

struct RuleContext {
  const LearningSettings& settings;
  Learner& learner;
  State& state;
};

std::unique_ptr<UpdateRule> make_first_order_rule(const RuleContext& context);
std::unique_ptr<UpdateRule> make_krylov_rule(const RuleContext& context);

/// K-FAC and PRONG take the features as whitened.
std::unique_ptr<UpdateRule> make_kfac_rule(const RuleContext& context);
std::unique_ptr<UpdateRule> make_prong_rule(const RuleContext& context);

}  // namespace infogeo::networks
