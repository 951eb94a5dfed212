#pragma once

#include "engine/networks/detail/batch_norm.hpp"
#include "engine/networks/detail/examples.hpp"

namespace infogeo::networks {

/// What is added to the loss, apart from its reports.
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

  const Architecture& architecture() const { return architecture_; }
  Runtime& runtime() const { return runtime_; }
  NetworkKernels<float>& kernels() const { return kernels_; }
  const Vector& parameters() const { return parameters_; }
  Index size() const { return parameters_.view().size(); }

  /// It must outlive the steps.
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

  /// The root's, so that no rank can decide otherwise.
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
  Vector parameters_;
  Buffer<float> units_;
  std::optional<BatchNorm> batch_norm_;
  Passes<float> passes_;
  Buffer<float> row_scores_;
  Vector sums_;
  Buffer<double> products_;
  Penalty* penalty_ = nullptr;
  Index step_ = 0;
  Batch batch_;
};

}  // namespace infogeo::networks
