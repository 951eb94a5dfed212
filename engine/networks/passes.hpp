#pragma once

#include "engine/networks/model.hpp"
#include "kernels/core/buffer.hpp"
#include "kernels/networks.hpp"

namespace infogeo::networks {

/// What may stand between a hidden layer's product and its activation.
template <class Real>
struct Interposer {
  virtual ~Interposer() = default;

  virtual void forward(Index layer, Block<Real> values) = 0;
  virtual void backward(Index layer, Block<Real> deltas) = 0;
};

/// A network's passes over some rows, on a device. A layer's delta is a derivative by its outputs before
/// their activation. The other calls use the rows and weights of the last `forward`.
template <class Real>
class Passes {
 public:
  Passes(Architecture architecture, Device& device);

  /// Leaves the logits in `outputs`. Each row of `rows` ends in a one.
  void forward(Block<const Real> rows, const Real* weights, Interposer<Real>* interposer = nullptr);
  /// From the last layer's deltas to all the others.
  void backward();
  /// The sum over the rows of each layer's delta times its input, plus `keep` times `out`.
  void gradient(Real* out, Real keep = 0);
  /// Leaves in the last deltas how the logits change as the weights move along `direction`.
  void push_forward(const Real* direction);

  const std::vector<Block<const Real>>& inputs() const { return inputs_; }
  const std::vector<Block<Real>>& deltas() const { return deltas_; }
  Block<Real> outputs() const { return outputs_; }

 private:
  void lay_out(Index rows);

  Architecture architecture_;
  NetworkKernels<Real>& kernels_;
  Buffer<Real> memory_;
  Index capacity_ = -1;
  const Real* weights_ = nullptr;
  Interposer<Real>* interposer_ = nullptr;
  std::vector<Block<const Real>> inputs_;
  std::vector<Block<Real>> hidden_;  // the later layers' inputs, less their ones
  std::vector<Block<Real>> deltas_;
  Block<Real> outputs_;
};

}  // namespace infogeo::networks
