#pragma once

#include <functional>
#include <map>
#include <string>

#include "kernels/core/buffer.hpp"
#include "kernels/networks/block.hpp"

namespace infogeo::networks {

using StateArrays = std::map<std::string, std::vector<float>>;

/// All that a resumed run must find again. Each part lists its own variables, which it goes on owning.
class State {
 public:
  explicit State(Device& device) : device_(device) {}

  void keep(const std::string& name, const Buffer<float>& values) { arrays_[name] = &values; }
  void keep(const std::string& name, float& number) { numbers_[name] = &number; }

  Index bytes() const;
  StateArrays save() const;
  /// `find` gives the stored array of a name, which must have that size.
  void restore(const std::function<std::vector<float>(const std::string& name, Index size)>& find) const;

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
  for (const auto& [name, number] : numbers_) all[name] = {*number};
  return all;
}

inline void State::restore(const std::function<std::vector<float>(const std::string&, Index)>& find) const {
  for (const auto& [name, values] : arrays_) {
    const View<float> view = values->view();
    if (view.size() > 0) device_.write(view.data, find(name, view.size()).data(), view.bytes());
  }
  for (const auto& [name, number] : numbers_) *number = find(name, 1)[0];
}

/// Zeros, in a device's memory.
class Vector : public Buffer<float> {
 public:
  Vector(Device& device, Index size) : Buffer(device, std::vector<float>(size)) {}

  float* data() const { return view().data; }
  Block<float> row() const { return as_row(view()); }
};

}  // namespace infogeo::networks
