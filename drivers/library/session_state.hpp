#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "drivers/commands/options.hpp"
#include "engine/runtime/runtime.hpp"
#include "kernels/callers_context.hpp"
#include "kernels/cpu_device.hpp"

namespace infogeo::library {

/// What a session's calls, optimisers and arrays on a GPU share. The last of them closes it.
class SessionState : public std::enable_shared_from_this<SessionState> {
 public:
  explicit SessionState(std::optional<int> communicator) : all_(communicator) {}

  /// A call from within an objective is that rank's own affair.
  const Ranks& ranks() const {
    return objectives_running > 0 || is_closed_ || all_.size() == 1 ? alone_ : all_;
  }
  const Ranks& all_ranks() const { return all_; }
  const Ranks& alone() const { return alone_; }

  /// Throws on every rank unless all give the same `call`. It keeps a rank from waiting for ever on one that
  /// has ended, or is in another call.
  static void agree_on(const std::string& call, const Ranks& ranks);
  /// Answers the calls of other ranks until they have all come here, and lets go of the idle runtimes, which
  /// hold on to this.
  void close();

  /// The last call's if it suits, since a GPU is slow to open. Collective.
  std::shared_ptr<Runtime> take_runtime(const RuntimeSettings& settings, const Ranks& ranks);
  void put_back(const std::shared_ptr<Runtime>& runtime) { idle_for(runtime->ranks()) = runtime; }

  std::function<bool()> wants_to_stop;
  int objectives_running = 0;

 private:
  std::shared_ptr<Runtime>& idle_for(const Ranks& ranks) { return &ranks == &all_ ? idle_ : idle_alone_; }

  Ranks all_;
  Ranks alone_{std::nullopt};
  std::shared_ptr<Runtime> idle_;
  std::shared_ptr<Runtime> idle_alone_;  // apart, since one rank cannot end the others' communicator
  bool is_closed_ = false;
};

/// The engine is one call's at a time: neither HDF5 nor OpenBLAS's settings can be shared.
class EngineTurn {
 public:
  EngineTurn();

  /// Makes a GPU this thread's for the turn, if there is one.
  void use_gpu(std::optional<int> ordinal, bool holds_callers_arrays = false);
  void use_gpu_of(const Runtime& runtime);
  /// Lets the caller's own code run, which may call the engine from any thread.
  void pause_for(const std::function<void()>& work);

 private:
  void take();

  std::unique_lock<std::recursive_mutex> lock_;
  std::optional<cpu::BorrowedBlas> blas_;
  std::optional<CallersContext> context_;
  std::optional<int> gpu_;
};

}  // namespace infogeo::library
