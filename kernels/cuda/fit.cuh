#pragma once

// What the E-step's three kernels share with the code that launches them.

#include "kernels/core/buffer.hpp"
#include "kernels/cuda/fit_queues.cuh"

namespace infogeo::cuda {

struct EntryState {
  std::int32_t row;
  float count;
  float ratio;  // count / sum over topics of theta * weight
};

struct alignas(16) LiveTopic {
  float gamma;
  float theta;
  float gain;  // the sum over words of ratio * weight
  std::uint16_t topic;
  std::uint16_t former_place;  // among the live topics, before the last of them dropped out
};
static_assert(max_topics <= 1 << 16);

struct FitProgress {
  int live;
  int iterations;
  float tokens;
  float largest_gamma;
  Index products;  // the live topics, summed over the iterations
  bool is_done;
};

/// The float4 that a topic's column of weights takes. An odd number spreads the columns over the banks.
constexpr int column_quads(int entries) { return (entries + 3) / 4 | 1; }

/// A document that the register kernel leaves to the narrow one, between two iterations.
struct Handover {
  std::int32_t document;
  int iterations;
  int live;
  std::int32_t topics[warp_lanes];
  float gamma[warp_lanes];
};

constexpr int most_entries_in_registers = 256;
constexpr int narrow_quads = 1024;
constexpr bool can_hand_over(int entries, int live) {
  return entries > 0 && live > 0 && live <= warp_lanes && live * column_quads(entries) <= narrow_quads;
}

/// An E-step under way.
struct FitRun {
  FitTask task;
  FitQueues queues;
  EntryState* states;   // one for each entry of the batch
  Handover* handovers;  // room for each document, if `fit_in_registers` takes any

  bool operator==(const FitRun&) const = default;
};

/// The most entries that `fit_in_registers` takes with this many warps; 0 if there are too many topics.
Index entries_in_registers(Index topics, int warps);
void fit_in_registers(const FitRun& run, int queue, int multiprocessors, const Tuning& tuning,
                      cudaStream_t stream);

/// Finishes what `fit_in_registers` has handed over.
void fit_narrow(const FitRun& run, cudaStream_t stream);

/// What the tiled kernel's launches depend on, besides their `FitRun`.
struct TiledPlan {
  float4* scratch;
  unsigned slots;
  int split_sweeps;

  bool operator==(const TiledPlan&) const = default;
};

/// Grows `scratch` if need be.
TiledPlan plan_tiles(const FitTask& task, int multiprocessors, const Tuning& tuning, Buffer<float4>& scratch);
/// Takes documents of any length, at any K.
void fit_in_tiles(const FitRun& run, const TiledPlan& plan, int multiprocessors, const Tuning& tuning,
                  cudaStream_t stream);

}  // namespace infogeo::cuda
