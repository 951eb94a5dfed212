#pragma once

#include <optional>
#include <string>

#include "drivers/library/session_state.hpp"
#include "engine/io/errors.hpp"
#include "infogeo/communicator.hpp"

namespace infogeo::library {

/// For a typed call's option, where a command's is checked by its declaration.
template <class T>
void require_within(const char* name, T value, std::type_identity_t<T> least, std::type_identity_t<T> most) {
  if (value >= least && value <= most) return;
  throw input_error("{} is {}, and must be from {} to {}", name, value, least, most);
}

/// Runs the engine on a caller's device and ranks.
class CallersPlace {
 public:
  /// Collective. Throws unless all ranks describe the same `work`, and have the same kind of device.
  CallersPlace(Device& device, const Communicator& communicator, const std::string& work, Index seed = 0)
      : ranks_(communicator.handle), runtime_(ranks_, device, seed) {
    SessionState::agree_on(work + device.kind(), ranks_);
  }

  Runtime& runtime() { return runtime_; }

  /// It takes no lock, so that devices in different threads work side by side.
  template <class Work>
  auto run(const Work& work) {
    std::optional<cpu::BorrowedBlas> blas;
    if (runtime_.device().is_host()) blas.emplace();
    return work();
  }

 private:
  Ranks ranks_;
  Runtime runtime_;
};

}  // namespace infogeo::library
