#pragma once

// Holds a step's calls back, and replays them as one CUDA graph. A graph keeps its kernels' arguments, so the
// numbers that change from step to step go through the device's memory.

#include <functional>
#include <vector>

#include "kernels/core/buffer.hpp"
#include "kernels/cuda/graph_cache.cuh"

namespace infogeo::cuda {

/// A call's numbers, as a kernel's argument.
template <class Numbers>
struct Varying {
  Numbers now;
  const Numbers* stored = nullptr;

  __device__ Numbers get() const { return stored != nullptr ? *stored : now; }
};

template <class Numbers>
struct StepNumbers {
  static constexpr std::size_t most = 8;

  Numbers of_call[most];
};

template <class Numbers>
__global__ void store_numbers(const StepNumbers<Numbers> numbers, StepNumbers<Numbers>* stored) {
  *stored = numbers;
}

/// Equal calls must make the same launches.
template <class Call, class Numbers>
class StepQueue {
 public:
  using Enqueue = std::function<void(const Call&, const Varying<Numbers>&)>;

  /// A job's batches differ in their slot of a ring and by a few documents, so it needs some dozens of
  /// graphs.
  StepQueue(Device& device, cudaStream_t stream, Enqueue enqueue, std::size_t most_graphs = 64)
      : stream_(stream), enqueue_(std::move(enqueue)), stored_(device), graphs_(stream, most_graphs) {}

  bool is_holding() const { return is_holding_; }

  void hold(const std::function<void()>& calls) {
    is_holding_ = true;
    try {
      calls();
    } catch (...) {
      is_holding_ = false;
      held_.clear();
      throw;
    }
    is_holding_ = false;
    release();
  }

  void submit(const Call& call, const Numbers& numbers) {
    if (!is_holding_) return enqueue_(call, {numbers});
    if (held_.size() == StepNumbers<Numbers>::most) release();
    numbers_.of_call[held_.size()] = numbers;
    held_.push_back(call);
  }

  /// For a call that has many launches and no numbers: a graph even outside a step.
  void submit_as_graph(const Call& call) {
    if (is_holding_) return submit(call, {});
    graphs_.run({call}, [&] { enqueue_(call, {}); });
  }

  /// Queues what is held. It is due before any work that does not pass through here.
  void release() {
    if (held_.empty()) return;
    const std::vector<Call> calls = std::exchange(held_, {});
    StepNumbers<Numbers>* stored = stored_.resize_exactly(1).data;
    launch("store a step's numbers", store_numbers<Numbers>, {1, 1, 0, stream_}, numbers_, stored);
    graphs_.run(calls, [&] {
      for (std::size_t i = 0; i < calls.size(); ++i) enqueue_(calls[i], {{}, &stored->of_call[0] + i});
    });
  }

 private:
  cudaStream_t stream_;
  Enqueue enqueue_;
  bool is_holding_ = false;
  std::vector<Call> held_;
  StepNumbers<Numbers> numbers_{};
  Buffer<StepNumbers<Numbers>> stored_;
  GraphCache<std::vector<Call>> graphs_;
};

}  // namespace infogeo::cuda
