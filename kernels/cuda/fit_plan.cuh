#pragma once

#include "kernels/cuda/fit.cuh"
#include "kernels/cuda/graph_cache.cuh"
#include "kernels/cuda/streams.cuh"

namespace infogeo::cuda {

/// Sends each document to an E-step kernel. The host's work does not grow with the batch, and it never waits.
class FitPlanner {
 public:
  FitPlanner(Device& device, const Tuning& tuning, cudaStream_t stream);

  void fit(const FitTask& task, int multiprocessors);

 private:
  struct Plan {
    FitRun run;
    TiledPlan tiles;
    int multiprocessors;

    bool operator==(const Plan&) const = default;
  };

  void enqueue_kernels(const Plan& plan);

  const Tuning& tuning_;
  cudaStream_t stream_;
  SideStreams side_streams_;
  Buffer<QueueCounters> counters_;
  Buffer<std::int32_t> members_;
  Buffer<EntryState> states_;
  Buffer<Handover> handovers_;
  Buffer<float4> tile_scratch_;
  GraphCache<Plan> graphs_;
};

}  // namespace infogeo::cuda
