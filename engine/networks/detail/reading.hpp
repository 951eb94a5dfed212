#pragma once

#include <fmt/format.h>

#include <algorithm>

#include "engine/networks/detail/source.hpp"
#include "engine/networks/passes.hpp"
#include "engine/networks/prediction.hpp"
#include "engine/runtime/run_loop.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::networks {

inline Model open_model(const std::string& path, const Runtime& runtime) {
  require_same_on_all_ranks(runtime.ranks(), path);
  Model model;
  runtime.ranks().on_each([&] {
    const Hdf5File file = Hdf5File::open(path, network_format);
    warn_if_unfinished(file, runtime);
    model = Model::read(file);
    Attributes stored = file.attributes();
    if (stored["optimizer"] == Value("contractive") && stored["stop_reason"] == Value("steps"))
      runtime.warn(
          fmt::format("{} was stopped by {}, so its last layers may be untrained", path, key("steps")));
  });
  return model;
}

inline void require_hidden_layer(const Model& model, Index layer, const std::string& name) {
  if (layer < 1 || layer >= model.architecture.layers())
    throw InputError(fmt::format("{} has {} hidden layers, so it has no codes in layer {}", name,
                                 model.architecture.layers() - 1, std::max<Index>(layer, 1)));
}

/// This rank's rows in each turn; the last may be none. The pieces are the same on any number of ranks, and
/// so are the bits.
inline std::vector<Range> turns_of(const Ranks& ranks, Index rows, Index at_once) {
  std::vector<Range> turns;
  for (Index start = 0; start < rows; start += ranks.size() * at_once) {
    const Index first = std::min(start + ranks.rank() * at_once, rows);
    turns.push_back({first, std::min(first + at_once, rows)});
  }
  return turns;
}

inline void declare_precision(SettingList& list, std::string& precision) {
  list.choice("precision", precision, {"input", "f32", "f64"}, "Of the arithmetic and the result");
}
inline bool wants_floats(const std::string& precision, Element input) {
  return precision == "input" ? input == Element::float32 : precision == "f32";
}

/// Enough to keep a device busy, in bounded memory.
inline Index rows_at_once(Index width, const Device& device) {
  return std::clamp<Index>((Index{1} << 25) / width, 1, device.is_host() ? 1024 : 16384);
}

/// Streams examples from their files through a network.
template <class Real>
class Reading {
 public:
  Reading(const Model& model, const ExampleSource& source, Device& device)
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

}  // namespace infogeo::networks
