#pragma once

#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <thread>

namespace infogeo {

/// A thread for reading and writing files while a rank computes. It runs its tasks in order, and they must
/// use neither MPI nor a device. When it ends, it finishes the task at hand and drops the others.
class Background {
 public:
  Background() = default;

  template <class Task>
  auto submit(Task task) {
    std::packaged_task<decltype(task())()> packaged(std::move(task));
    auto result = packaged.get_future();
    queue(std::packaged_task<void()>(std::move(packaged)));
    return result;
  }
  /// If it is not to overlap, the task runs on the thread that asks for its result.
  template <class Task>
  auto submit_if(bool overlaps, Task task) {
    return overlaps ? submit(std::move(task)) : std::async(std::launch::deferred, std::move(task));
  }

 private:
  void queue(std::packaged_task<void()> task);
  void work(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any wake_;
  std::deque<std::packaged_task<void()>> tasks_;
  std::jthread thread_;  // started by the first task
};

}  // namespace infogeo
