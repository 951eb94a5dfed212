#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <string>

#include "engine/io/hdf5.hpp"
#include "kernels/core/buffer.hpp"
#include "kernels/core/error.hpp"
#include "kernels/dense/block.hpp"

namespace infogeo::networks {

using StateArrays = std::map<std::string, std::vector<float>>;

inline bool all_finite(const std::vector<float>& values) {
  return std::ranges::all_of(values, [](float value) { return std::isfinite(value); });
}

[[noreturn]] inline void refuse_divergence(Index step, double rate) {
  throw Error(
      fmt::format("training diverged by step {}: the loss or a weight is not finite\nLower {} from {}. An "
                  "earlier checkpoint is left as it was.",
                  step, key("rate"), rate));
}

/// All that a resumed run must find again. Each part lists its own variables, which it goes on owning.
class State {
 public:
  explicit State(Device& device) : device_(device) {}

  void keep(const std::string& name, const Buffer<float>& values) { arrays_[name] = &values; }
  void keep(const std::string& name, float& number) { numbers_[name] = &number; }

  Index bytes() const;
  StateArrays save() const;
  /// From the group /state.
  void restore(const Hdf5File& checkpoint) const;

 private:
  Device& device_;
  std::map<std::string, const Buffer<float>*> arrays_;
  std::map<std::string, float*> numbers_;
};

inline Index State::bytes() const {
  Index sum = 0;
  for (const auto& [name, values] : arrays_) sum += static_cast<Index>(values->view().bytes());
  return sum;
}

inline StateArrays State::save() const {
  StateArrays all;
  for (const auto& [name, values] : arrays_) {
    if (values->view().size() > 0) all[name] = values->to_host();
  }
  for (const auto& [name, number] : numbers_) all[name].assign(1, *number);
  return all;
}

inline void State::restore(const Hdf5File& checkpoint) const {
  const auto find = [&](const std::string& name, Index size) {
    const Dataset dataset = checkpoint.dataset("/state/" + name);
    dataset.require_shape({size});
    return dataset.read_all<float>();
  };
  for (const auto& [name, values] : arrays_) {
    const View<float> view = values->view();
    if (view.size() > 0) device_.write(view.data, find(name, view.size()).data(), view.bytes());
  }
  for (const auto& [name, number] : numbers_) *number = find(name, 1)[0];
}

/// Zeros, in a device's memory.
class DeviceVector : public Buffer<float> {
 public:
  DeviceVector(Device& device, Index size) : Buffer(device, std::vector<float>(size)) {}

  float* data() const { return view().data; }
  Block<float> row() const { return as_row(view()); }
};

/// A block of undefined values in `buffer`.
inline Block<float> scratch_block(Buffer<float>& buffer, Index rows, Index columns) {
  return {buffer.resize(rows * columns).data, rows, columns};
}

}  // namespace infogeo::networks
