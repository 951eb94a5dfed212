#pragma once

// How the engine works while Python runs on.

#include <nanobind/nanobind.h>

#include <atomic>
#include <chrono>
#include <exception>
#include <thread>
#include <utility>

namespace infogeo::python {

namespace nb = nanobind;

/// What a signal handler raised while the engine worked on this thread.
inline thread_local std::exception_ptr raised_by_handler;

/// The thread that is ending the interpreter, if one is.
inline std::atomic<std::thread::id> exiting_thread;

inline bool is_left_behind() {
  const std::thread::id exiting = exiting_thread;
  return exiting != std::thread::id() && exiting != std::this_thread::get_id();
}

inline bool handler_raised() {
  if (is_left_behind()) return true;
  const nb::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() == 0) return false;
  raised_by_handler = std::make_exception_ptr(nb::python_error());
  return true;
}

/// Runs `work` without the GIL. KeyboardInterrupt and the like come out in place of its result or error.
template <class Work>
void interruptibly(const Work& work) {
  std::exception_ptr failure;
  {
    const nb::gil_scoped_release unlocked;
    try {
      work();
    } catch (...) {
      failure = std::current_exception();
    }
    // Python ends a daemon thread that asks for the GIL by now, in a way that C++ takes for a crash.
    while (is_left_behind()) std::this_thread::sleep_for(std::chrono::hours(1));
  }
  if (raised_by_handler) failure = std::exchange(raised_by_handler, nullptr);
  if (failure) std::rethrow_exception(failure);
}

}  // namespace infogeo::python
