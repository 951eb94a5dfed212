#pragma once

#include "engine/networks/detail/examples.hpp"
#include "engine/networks/detail/state.hpp"
#include "engine/networks/pretraining.hpp"

namespace infogeo::networks {

/// h = sigmoid(W x + b), which W^T h + c reconstructs (Rifai et al., 2011). Its parameters are (W, b) as a
/// network's layer, and then c.
class ContractiveLayer {
 public:
  ContractiveLayer(const PretrainSettings& settings, const Architecture& encoder, Index layer, State& state,
                   Runtime& runtime);

  const Vector& parameters() const { return parameters_; }

  /// Rows end in a one, here and in the result, which is valid until the next call.
  Block<const float> encode(Block<const float> inputs) { return codes_of(inputs, rooms_[0]); }
  /// An update by Adam, on the batch as this layer's `inputs`. `step` counts this layer's. Collective.
  void learn(Block<const float> inputs, const Batch& batch, Index step, double rate);
  /// The last batch's sum of losses, sum of errors and mean penalty, from before its update.
  Block<const float> scores() const { return gradient_.row().some_columns(size_, 3); }

 private:
  Block<float> codes_of(Block<const float> inputs, Buffer<float>& room);
  Block<float> jittered(Block<const float> inputs, const Batch& batch, Index step);
  void find_gradient(Block<const float> inputs, const Batch& batch, Index step);

  const PretrainSettings& settings_;
  Runtime& runtime_;
  NetworkKernels<float>& kernels_;
  Index layer_;
  Likelihood likelihood_;
  Index width_;
  Index units_;
  Index size_ = units_ * (width_ + 1) + width_;
  Vector parameters_;
  Block<const float> weights_{parameters_.data(), units_, width_ + 1};
  Vector gradient_;
  Vector mean_;
  Vector square_;
  Vector by_unit_;
  std::array<Buffer<float>, 4> rooms_;
};

}  // namespace infogeo::networks
