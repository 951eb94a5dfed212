#pragma once

#include "engine/io/background.hpp"
#include "kernels/core/view.hpp"

namespace infogeo {

/// A stage of a pipeline: threads run the tasks, and the caller takes the results in the tasks' order. Unlike
/// OpenMP's, these threads have no barrier and sleep when idle, which leaves the cores to the other stages.
/// For one thread, a task runs on the caller's, when its result is taken.
template <class Result>
class OrderedTasks {
 public:
  explicit OrderedTasks(int threads) : threads_(threads), background_(threads) {}

  /// Of the results that are yet to be taken.
  Index size() const { return std::ssize(results_); }
  /// Whether the threads have enough to do until the next result is taken.
  bool is_full() const { return size() >= (threads_ == 1 ? 1 : 6 * threads_); }

  template <class Task>
  void submit(Task task) {
    results_.push_back(threads_ == 1 ? std::async(std::launch::deferred, std::move(task))
                                     : background_.submit(std::move(task)));
  }

  /// Waits for the oldest task, and throws what that has thrown.
  Result take() {
    std::future<Result> oldest = std::move(results_.front());
    results_.pop_front();
    return oldest.get();
  }

  /// The tasks may still run.
  void forget() { results_.clear(); }

 private:
  int threads_;
  std::deque<std::future<Result>> results_;
  Background background_;
};

}  // namespace infogeo
