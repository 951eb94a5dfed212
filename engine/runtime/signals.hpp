#pragma once

#include <functional>

#include "engine/runtime/clock.hpp"

namespace infogeo {

/// For a program's `main`. SIGUSR1 becomes a request to stop. SIGTERM and SIGINT remove unfinished outputs
/// and end the process, until `stop_on_signals` makes them requests too.
void handle_signals();

/// For a long job. A second SIGINT still ends it at once.
void stop_on_signals();

bool stop_requested();

/// A calling program keeps its signals, and is asked ten times a second whether to stop. It holds on this
/// thread for as long as it lives.
class StopQuestion {
 public:
  explicit StopQuestion(std::function<bool()> ask);
  StopQuestion(const StopQuestion&) = delete;
  StopQuestion& operator=(const StopQuestion&) = delete;
  ~StopQuestion();

  /// Once true, it stays so.
  bool answer();
  void answer_yes() { yes_ = true; }

  /// Whether a long job will stop by itself, with a checkpoint.
  bool is_heeded = false;

 private:
  std::function<bool()> ask_;
  StopQuestion* outer_;
  Stopwatch since_asked_;
  bool yes_ = false;
};

/// Throws if the caller asks to stop and no long job heeds that. Of several ranks, the others must learn
/// of it.
void throw_if_interrupted();

}  // namespace infogeo
