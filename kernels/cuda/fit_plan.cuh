#pragma once

#include "kernels/cuda/fit.cuh"
#include "kernels/cuda/streams.cuh"

namespace infogeo::cuda {

/// Sends each document to an E-step kernel. The host's work does not grow with the batch, and it never waits.
class FitPlanner {
 public:
  struct Plan {
    FitRun run;
    TiledPlan tiles;
    int multiprocessors;

    bool operator==(const Plan&) const = default;
  };

  FitPlanner(Device& device, const Tuning& tuning, cudaStream_t stream);

  /// Finds the memory for at least one document, which serves until the next plan.
  Plan plan(const FitTask& task, int multiprocessors);
  void enqueue(const Plan& plan);

 private:
  const Tuning& tuning_;
  cudaStream_t stream_;
  SideStreams side_streams_;
  Buffer<QueueCounters> counters_;
  Buffer<std::int32_t> members_;
  Buffer<EntryState> states_;
  Buffer<Handover> handovers_;
  Buffer<float4> tile_scratch_;
};

}  // namespace infogeo::cuda
