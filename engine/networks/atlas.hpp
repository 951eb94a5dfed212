#pragma once

#include <array>

#include "engine/data/result_stream.hpp"
#include "engine/networks/detail/state.hpp"
#include "engine/networks/passes.hpp"
#include "engine/networks/source.hpp"
#include "engine/runtime/runtime.hpp"
#include "kernels/matrices.hpp"

namespace infogeo::networks {

/// The leading singular vectors of the Jacobian of a network's codes, at each of some examples. Subspace
/// iteration never forms a Jacobian: all examples' vectors cross a layer in one product with its weights.
class Charts {
 public:
  /// The encoder's last layer is activated too. `count` is at most its least width.
  Charts(Architecture encoder, Index count, Index iterations, Device& device);

  /// How many vectors it carries for an example.
  Index carried() const { return carried_; }

  /// Each row of `inputs` ends in a one. An example's vectors are end to end in its row of the result. Those
  /// with a singular value below 0.003 of the largest are zeros, since floats cannot tell them.
  Block<float> find_tangents(Block<const float> inputs, const float* weights);
  /// The singular values of the last `find_tangents`, the largest first.
  Block<float> values() const { return {values_.view().data, examples_, count_, carried_}; }
  /// The left singular vectors, which overwrite the tangents and their values.
  Block<float> find_left_vectors();

  /// The encoder's passes, whose outputs are the codes.
  Passes<float>& passes() { return passes_; }

 private:
  void push_through();
  void pull_back();
  void times_slopes(Index layer);
  void cross(Block<const float> matrix, Index width);
  void orthonormalise(bool is_last);
  Block<float> leading() const {
    return {vectors_.data, examples_, count_ * vectors_.columns, carried_ * vectors_.columns};
  }

  Architecture encoder_;
  Index count_;
  Index carried_;
  Index iterations_;
  NetworkKernels<float>& kernels_;
  MatrixKernels<float>& batched_;
  Passes<float> passes_;
  Buffer<float> start_;
  std::array<Buffer<float>, 2> sides_;
  Buffer<float> small_;
  Buffer<float> values_;
  Buffer<Status> statuses_;
  const float* weights_ = nullptr;
  Index examples_ = 0;
  Block<float> vectors_;
  int side_ = 0;
};

struct AtlasOptions {
  Index layer;  // the hidden layer of the codes; the first is 1
  Index count;  // tangents at each example
  Index iterations;
};

/// Finds the directions at each example to which the network's codes are most sensitive. Writes them as
/// "result", with their "singular_values", to the `stream`. Collective.
void write_atlas(const Model& model, const ExampleSource& source, const AtlasOptions& options,
                 ResultStream& stream, Runtime& runtime);

}  // namespace infogeo::networks
