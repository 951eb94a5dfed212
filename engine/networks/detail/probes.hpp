#pragma once

#include "engine/networks/detail/learner.hpp"
#include "engine/networks/detail/whitening.hpp"
#include "engine/networks/settings.hpp"
#include "engine/networks/tangent_source.hpp"

namespace infogeo::networks {

struct PenaltyContext {
  const TangentSettings& settings;
  const Tangents& tangents;
  const Whitening& whitening;
  Learner& learner;
  State& state;
};

/// The sum over an example's tangents u of |(do/dx) u|^2 (Simard et al., 1992).
std::unique_ptr<Penalty> make_tangent_propagation(const PenaltyContext& context);

/// How a network's means change along tangents, by central differences. Its blocks have a row for each probe
/// and example, the examples running fastest. No call is collective.
class Probes {
 public:
  explicit Probes(const PenaltyContext& context);

  /// Each probe's direction, from its coefficients of the example's first `used` tangents.
  Block<const float> aim(const Batch& batch, const std::vector<float>& coefficients, Index used);
  /// The slopes along those directions, which have this length and are lost. The caller may change them.
  Block<float> measure(const Batch& batch, const float* weights, double length);
  /// Adds the gradient of what has the derivative `factor` times those values by the slopes.
  void add_gradient(float factor, float* gradient);

 private:
  PenaltyContext context_;
  NetworkKernels<float>& kernels_;
  Passes<float> passes_;
  Upload<float> coefficients_;
  Buffer<float> direction_buffer_;
  Buffer<float> input_buffer_;
  Buffer<float> slope_buffer_;
  Block<float> directions_;
  Block<float> slopes_;
  float reach_ = 0;
};

}  // namespace infogeo::networks
