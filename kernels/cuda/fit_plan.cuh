#pragma once

#include "kernels/cuda/fit.cuh"
#include "kernels/cuda/streams.cuh"

namespace infogeo::cuda {

/// Sends each document to an E-step kernel. The host's work does not grow with the batch, and it never waits.
class FitPlanner {
 public:
  FitPlanner(Device& device, const Tuning& tuning, cudaStream_t stream);

  void fit(const FitTask& task, int multiprocessors);

 private:
  const Tuning& tuning_;
  cudaStream_t stream_;
  SideStreams side_streams_;
  Buffer<QueueCounters> counters_;
  Buffer<std::int32_t> members_;
  Buffer<EntryState> states_;
  Buffer<Handover> handovers_;
  TiledFitter tiled_;
};

}  // namespace infogeo::cuda
