#pragma once

// The weights of words, and what the passes over the topics' rows share.

#include "kernels/cuda/step_queue.cuh"
#include "kernels/cuda/topics.cuh"

namespace infogeo::cuda {

constexpr int row_warps = 8;
constexpr int row_threads = row_warps * warp_lanes;

__device__ inline Index global_thread() { return static_cast<Index>(blockIdx.x) * row_threads + threadIdx.x; }
__device__ inline Index all_threads() { return static_cast<Index>(gridDim.x) * row_threads; }

/// The grids of those passes.
struct RowGrid {
  Index most_blocks;
  cudaStream_t stream;

  /// For a grid-stride loop over `work` threads' worth.
  LaunchShape covering(Index work) const {
    return {static_cast<unsigned>(std::clamp<Index>(ceil_div(work, row_threads), 1, most_blocks)),
            row_threads, 0, stream};
  }
};

/// What changes from step to step.
struct RowNumbers {
  Index rows = 0;
  double decay = 0;
  double eta = 0;
  double gain = 0;
  double factor = 1;
};

/// Without those numbers. It takes the step's words from the `first` on, as many as `weights` has rows.
struct WeighCall {
  Topics topics;
  ExpDigamma* normalisers;
  const std::int32_t* words;
  WordWeighting weighting;
  WordWeights weights;
  Index first = 0;

  __device__ Topics topics_at(const RowNumbers& numbers) const {
    Topics now = topics;
    now.decay = numbers.decay;
    now.eta = numbers.eta;
    return now;
  }
  bool operator==(const WeighCall&) const = default;
};

/// The first is due before the second.
void normalise_topics(const WeighCall& call, const Varying<RowNumbers>& numbers, const RowGrid& grid);
void weigh_rows(const WeighCall& call, const Varying<RowNumbers>& numbers, const RowGrid& grid);

}  // namespace infogeo::cuda
