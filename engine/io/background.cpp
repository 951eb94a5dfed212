#include "engine/io/background.hpp"

#include "kernels/core/address_space.hpp"
#include "kernels/core/affinity.hpp"
#include "kernels/core/error.hpp"

namespace infogeo {

void Background::queue(std::packaged_task<void()> task) {
  if (threads_.size() < most_threads_) {
    // Its stack, and its share of the libraries' state.
    if (!has_address_space(1 << 25)) throw Error("out of memory: cannot start a thread");
    threads_.emplace_back([this, cpus = allowed_cpus()](const std::stop_token& stop) {
      run_this_thread_on(cpus);  // under OMP_PROC_BIND it would share its parent's one CPU
      work(stop);
    });
  }
  const std::scoped_lock lock(mutex_);
  tasks_.push_back(std::move(task));
  wake_.notify_one();
}

void Background::work(const std::stop_token& stop) {
  while (true) {
    std::unique_lock lock(mutex_);
    wake_.wait(lock, stop, [this] { return !tasks_.empty(); });
    if (stop.stop_requested()) return;
    std::packaged_task<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task();
  }
}

}  // namespace infogeo
