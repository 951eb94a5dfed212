#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "engine/data/result_stream.hpp"
#include "engine/networks/passes.hpp"
#include "engine/networks/source.hpp"
#include "engine/runtime/runtime.hpp"

namespace infogeo::networks {

/// How many rows keep a device busy, in bounded memory.
inline Index rows_at_once(Index width, const Device& device) {
  return std::clamp<Index>((Index{1} << 25) / width, 1, device.is_host() ? 1024 : 16384);
}

/// Streams examples from their files through a network.
template <class Real>
class Inference {
 public:
  Inference(const Model& model, const ExampleSource& source, Device& device)
      : model_(model),
        source_(source),
        kernels_(device.networks<Real>()),
        at_once_(rows_at_once(std::ranges::max(model.architecture.widths), device)),
        weights_(device, std::vector<Real>(model.weights.begin(), model.weights.end())),
        passes_(model.architecture, device),
        upload_(device),
        scores_(device, 2 * at_once_) {}

  Index at_once() const { return at_once_; }
  Passes<Real>& passes() { return passes_; }

  /// Leaves the means in the outputs and, `with_targets`, each row's loss's gradient in the last deltas.
  void forward(Range rows, bool with_targets) {
    const Architecture& architecture = model_.architecture;
    const Index count = rows.size();
    const Index input_size = count * architecture.inputs(0);
    Real* staged =
        upload_.stage(input_size + (with_targets ? count * architecture.target_width() : 0)).data();
    source_.read(rows, model_.encoding, staged, with_targets ? staged + input_size : nullptr);
    const Real* sent = upload_.send().data;
    passes_.forward({sent, count, architecture.inputs(0)}, weights_.view().data);
    kernels_.for_each_row(
        rows::Score<Real>{{passes_.outputs()},
                          architecture.likelihood,
                          {with_targets ? sent + input_size : nullptr, count, architecture.target_width()},
                          passes_.deltas().back(),
                          1,
                          {scores_.view().data, count, 2}});
  }

 private:
  const Model& model_;
  const ExampleSource& source_;
  NetworkKernels<Real>& kernels_;
  Index at_once_;
  Buffer<Real> weights_;
  Passes<Real> passes_;
  Upload<Real> upload_;
  Buffer<Real> scores_;
};

/// The parts that `predict` writes: a classifier's labels and probabilities, or else the outputs' means.
/// With a `layer`, they are that hidden layer's codes. `real` is float32 or float64.
ResultLayout prediction_layout(const Model& model, const ArrayReader& features, std::optional<Index> layer,
                               Element real);

/// Writes every example's prediction to the `stream`. Collective.
template <class Real>
void predict(const Model& model, const ExampleSource& source, std::optional<Index> layer,
             ResultStream& stream, Runtime& runtime);

}  // namespace infogeo::networks
