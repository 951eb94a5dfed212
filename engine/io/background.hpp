#pragma once

#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <thread>
#include <vector>

#include "kernels/core/view.hpp"

namespace infogeo {

/// A thread for reading and writing files while a rank computes. It runs its tasks in order, and they must
/// use neither MPI nor a device. When it ends, it finishes the task at hand and drops the others.
class Background {
 public:
  Background() = default;
  /// Tasks then start in order, and run side by side.
  explicit Background(std::size_t threads) : most_threads_(threads) {}

  template <class Task>
  auto submit(Task task) {
    std::packaged_task<decltype(task())()> packaged(std::move(task));
    auto result = packaged.get_future();
    queue(std::packaged_task<void()>(std::move(packaged)));
    return result;
  }

 private:
  void queue(std::packaged_task<void()> task);
  void work(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any wake_;
  std::deque<std::packaged_task<void()>> tasks_;
  std::size_t most_threads_ = 1;
  std::vector<std::jthread> threads_;  // started by the first tasks
};

/// A stage of a pipeline: threads run the tasks, and the caller takes the results in the tasks' order. Unlike
/// OpenMP's, these threads have no barrier and sleep when idle, which leaves the cores to the other stages.
/// For one thread, a task runs on the caller's, when its result is taken.
template <class Result>
class OrderedTasks {
 public:
  explicit OrderedTasks(int threads) : threads_(threads), background_(threads) {}

  /// The number of results that are yet to be taken.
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
