#pragma once

// Replays a run of launches as one CUDA graph.

#include <algorithm>
#include <exception>
#include <list>
#include <memory>

#include "kernels/cuda/launch.cuh"

namespace infogeo::cuda {

class Graph {
 public:
  /// Captures what `enqueue` gives `stream`, and the streams that it forks and joins. Nothing runs. The graph
  /// is empty if that fails, as it does when `enqueue` waits or allocates, or any thread waits for the
  /// device.
  template <class Enqueue>
  Graph(cudaStream_t stream, const Enqueue& enqueue) {
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal), "capture a graph");
    bool is_whole = true;
    try {
      enqueue();
    } catch (const std::exception&) {
      is_whole = false;
    }
    if (cudaGraph_t captured = nullptr; cudaStreamEndCapture(stream, &captured) == cudaSuccess) {
      if (is_whole && cudaGraphInstantiateWithFlags(&executable_, captured, 0) != cudaSuccess)
        executable_ = nullptr;
      cudaGraphDestroy(captured);
    }
    cudaGetLastError();
  }
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph() {
    if (!is_empty()) cudaGraphExecDestroy(executable_);  // replays that are queued still run
  }

  bool is_empty() const { return executable_ == nullptr; }
  void launch(cudaStream_t stream) const {
    check(cudaGraphLaunch(executable_, stream), "replay a graph");
    launched_kernels.fetch_add(1, std::memory_order_relaxed);
  }

 private:
  cudaGraphExec_t executable_ = nullptr;
};

/// A graph holds its kernels' arguments, so there is one for each set of them. It is built when the set comes
/// a second time, since that costs more than the launches.
template <class Arguments>
class GraphCache {
 public:
  GraphCache(cudaStream_t stream, std::size_t most_entries) : stream_(stream), most_entries_(most_entries) {}

  /// What `enqueue` launches must depend on `arguments` alone.
  template <class Enqueue>
  void run(const Arguments& arguments, const Enqueue& enqueue) {
    const auto known = std::find_if(entries_.begin(), entries_.end(),
                                    [&](const Entry& entry) { return entry.arguments == arguments; });
    if (known == entries_.end()) {
      if (entries_.size() == most_entries_) entries_.pop_back();
      entries_.push_front({arguments, nullptr});
      return enqueue();
    }
    entries_.splice(entries_.begin(), entries_, known);
    if (!known->graph) known->graph = std::make_unique<Graph>(stream_, enqueue);
    if (known->graph->is_empty()) return enqueue();  // which throws, if the fault was its own
    known->graph->launch(stream_);
  }

 private:
  struct Entry {
    Arguments arguments;
    std::unique_ptr<Graph> graph;
  };

  cudaStream_t stream_;
  std::size_t most_entries_;
  std::list<Entry> entries_;  // the last used first
};

}  // namespace infogeo::cuda
