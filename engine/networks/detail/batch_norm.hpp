#pragma once

#include <deque>

#include "engine/networks/detail/state.hpp"
#include "engine/networks/passes.hpp"
#include "engine/runtime/runtime.hpp"

namespace infogeo::networks {

/// Batch normalisation of every hidden layer, over all the ranks' rows, so its passes are collective. Its
/// gains and shifts follow the layers' weights among the parameters.
class BatchNorm final : public Interposer<float> {
 public:
  static std::vector<float> first_parameters(const Architecture& architecture);

  BatchNorm(const Architecture& architecture, const float* parameters, State& state, Runtime& runtime);

  /// For the next passes. The root alone writes its part of `gradient`, and the others zeros.
  void begin(Index step, Index batch_size, float* gradient);
  void forward(Index layer, Block<float> values) override;
  void backward(Index layer, Block<float> deltas) override;

  /// Makes a copy of the layers' weights stand for the normalised network.
  void fold_into(float* weights) const;

 private:
  struct Layer {
    Layer(Device& device, Index width, Index first)
        : start(first), moments(device, 2 * width), running(device, 2 * width), standard(device) {}

    Index start;  // among the parameters
    Vector moments;
    Vector running;
    Buffer<float> standard;
  };

  const double* column_sums(Block<float> a, Block<const float> b);

  const Architecture& architecture_;
  const float* parameters_;
  Runtime& runtime_;
  NetworkKernels<float>& kernels_;
  std::deque<Layer> layers_;
  Buffer<double> sums_;
  double batch_size_ = 0;
  float memory_ = 0;
  float* gradient_ = nullptr;
};

}  // namespace infogeo::networks
