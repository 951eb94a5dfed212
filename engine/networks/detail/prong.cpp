// PRONG (Desjardins, Simonyan, Pascanu and Kavukcuoglu, 2015): SGD on the weights V of whitened layers. With
// T the map that centres and whitens a layer's inputs, the learner's weights are V T.

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "engine/networks/detail/learner.hpp"
#include "engine/networks/matrix_set.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::networks {
namespace {

/// Matrix k belongs to layer k + 1.
MatrixSet<float>::Shapes input_shapes(const Architecture& architecture, Index stacked) {
  MatrixSet<float>::Shapes shapes;
  for (Index layer = 1; layer < architecture.layers(); ++layer)
    shapes.push_back({stacked * architecture.inputs(layer), architecture.inputs(layer)});
  return shapes;
}

class Prong final : public UpdateRule {
 public:
  explicit Prong(const RuleContext& context)
      : settings_(context.settings),
        learner_(context.learner),
        kernels_(learner_.kernels()),
        architecture_(learner_.architecture()),
        device_(learner_.runtime().device()),
        moments_(input_shapes(architecture_, 1), learner_.runtime()),
        maps_(input_shapes(architecture_, 2), learner_.runtime()),
        whitened_(device_, learner_.size()),
        gradient_(device_, learner_.size()),
        velocity_(device_, learner_.size()),
        scratch_(device_) {
    context.state.keep("moments", moments_.memory());
    context.state.keep("whiteners", maps_.memory());
    context.state.keep("whitened_weights", whitened_);
    context.state.keep("velocity", velocity_);
  }

  void update(const float* gradient, double share) override {
    gather_moments();
    if (steps_to_refresh() == 0) reparametrise();
    by_layers(gradient, gradient_.data(), [&](Index layer) { return whitener(layer).transposed(); });
    kernels_.for_each_cell(cells::MomentumStep<float>{{whitened_.row()},
                                                      gradient_.data(),
                                                      velocity_.data(),
                                                      static_cast<float>(*settings_.momentum),
                                                      static_cast<float>(share * *settings_.rate)});
    by_layers(whitened_.data(), learner_.parameters().data(), [&](Index layer) { return whitener(layer); });
  }

  void follow_scaling(float factor) override {
    kernels_.for_each_cell(cells::Scale<float>{{whitened_.row()}, factor, whitened_.row()});
  }

 private:
  static constexpr Index moment_batches = 8;

  Block<float> whitener(Index layer) const {
    return maps_[layer - 1].some_rows(0, architecture_.inputs(layer));
  }
  Block<float> unwhitener(Index layer) const {
    return maps_[layer - 1].some_rows(architecture_.inputs(layer), architecture_.inputs(layer));
  }

  /// At first the inputs change quickly, so the steps that are powers of two refresh too.
  Index steps_to_refresh() const {
    const Index step = learner_.step();
    const Index next = round_up(step, *settings_.refresh);
    return (step < *settings_.refresh ? std::min<Index>(next, std::bit_ceil<std::uint64_t>(step)) : next) -
           step;
  }

  /// out = in times a matrix, for each layer but the first, whose inputs are white already.
  template <class MatrixOfLayer>
  void by_layers(const float* in, float* out, const MatrixOfLayer& matrix) {
    device_.copy(out, in, architecture_.parameters_before(1) * sizeof(float));
    for (Index layer = 1; layer < architecture_.layers(); ++layer)
      kernels_.dense().gemm(architecture_.part(in, layer), matrix(layer), architecture_.part(out, layer));
  }

  /// A running mean, over the batches just before a refresh.
  void gather_moments() {
    if (steps_to_refresh() >= moment_batches) return;
    const float keep = learner_.step() == 0 ? 0 : 0.75F;
    const auto ranks = static_cast<float>(learner_.runtime().ranks().size());
    for (Index k = 0; k < moments_.count(); ++k)
      kernels_.dense().syrk(learner_.passes().inputs()[k + 1], moments_[k],
                            (1 - keep) / static_cast<float>(learner_.batch_size()), keep / ranks);
    moments_.sum_triangles();
  }

  /// Takes new whiteners, and the V that leaves V T as it is.
  void reparametrise() {
    constexpr float least_trace = 0.25;  // a dead layer's is 0
    const auto damping = static_cast<float>(*settings_.damping);
    const std::optional<Index> failed = maps_.share_out(moments_, [&](Index k, int* status) {
      const Index n = moments_[k].rows - 1;
      const Block<float> vectors{scratch_.resize_exactly(n * n + n).data, n, n};
      float* values = vectors[n];
      kernels_.for_each_cell(cells::Centre<float>{{vectors}, moments_[k]});
      kernels_.dense().eigh(vectors, true, values, status);
      kernels_.for_each_row(rows::Whitener<float>{{whitener(k + 1)},
                                                  unwhitener(k + 1),
                                                  vectors,
                                                  values,
                                                  moments_[k][n],
                                                  damping,
                                                  damping * least_trace});
    });
    if (failed)
      throw Error(
          fmt::format("training diverged: a layer's inputs cannot be whitened\nLower {}.", key("rate")));
    by_layers(learner_.parameters().data(), whitened_.data(), [&](Index layer) { return unwhitener(layer); });
    const Index first_layer = architecture_.parameters_before(1);
    kernels_.for_each_cell(
        cells::Fill<float>{{velocity_.row().some_columns(first_layer, learner_.size() - first_layer)}});
  }

  const LearningSettings& settings_;
  Learner& learner_;
  NetworkKernels<float>& kernels_;
  const Architecture& architecture_;
  Device& device_;
  MatrixSet<float> moments_;
  MatrixSet<float> maps_;  // each T above its inverse
  DeviceVector whitened_;
  DeviceVector gradient_;
  DeviceVector velocity_;
  Buffer<float> scratch_;
};

}  // namespace

std::unique_ptr<UpdateRule> make_prong_rule(const RuleContext& context) {
  return std::make_unique<Prong>(context);
}

}  // namespace infogeo::networks
