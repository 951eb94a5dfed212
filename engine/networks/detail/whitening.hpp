#pragma once

#include "engine/networks/detail/state.hpp"
#include "engine/networks/examples.hpp"

namespace infogeo::networks {

/// The first layer's input factor never changes. So the natural methods divide the features by its Cholesky
/// factor once, rather than each gradient by the whole.
class Whitening {
 public:
  /// Does nothing unless it is `wanted`. Beyond 8,192 features, the factor is a multiple of the identity.
  Whitening(Index features, bool wanted, State& state, Runtime& runtime);

  /// Finds the factor from a sample of the `training` rows. Collective.
  void fit(Examples& examples, std::vector<std::int32_t> training, double damping);
  /// Whitens rows of features, or directions among them.
  void apply(Block<float> rows) const;
  /// Makes a first layer for whitened features one for the plain ones.
  void undo(Block<float> weights) const;
  /// Makes a first layer for plain features one for the whitened ones.
  void adapt(Block<float> weights) const;

 private:
  double largest_moment(Examples& examples, const std::vector<std::int32_t>& sample) const;
  void shrink(Block<float> values) const;

  Runtime& runtime_;
  NetworkKernels<float>& kernels_;
  bool wanted_;
  Index order_;
  float shrinkage_ = 1;
  DeviceVector memory_;
  Block<float> lower_{memory_.data(), order_, order_};
};

}  // namespace infogeo::networks
