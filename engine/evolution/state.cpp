#include "engine/evolution/state.hpp"

#include <fmt/format.h>

#include "kernels/core/error.hpp"

namespace infogeo::evolution {

void StateExchange::keep(const std::string& name, std::vector<double>& values) const {
  if (saved_ != nullptr) {
    (*saved_)[name] = values;
    return;
  }
  const auto found = stored_.find(name);
  if (found == stored_.end() || found->second.size() != values.size())
    throw InputError(
        fmt::format("the stored state has no '{}' of {} values\nThe file is damaged.", name, values.size()));
  values = found->second;
}

void StateExchange::keep(const std::string& name, Device& device, const Buffer<double>& values) const {
  if (saved_ != nullptr) {
    (*saved_)[name] = values.to_host();
    return;
  }
  std::vector<double> stored(values.view().size());
  keep(name, stored);
  device.write(values.view().data, stored.data(), values.view().bytes());
}

}  // namespace infogeo::evolution
