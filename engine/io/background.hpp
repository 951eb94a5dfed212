#pragma once

#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <thread>
#include <vector>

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

}  // namespace infogeo
