#pragma once

// The queues in which a batch's documents wait for the E-step's kernels. They are filled on the device. The
// order within a queue depends on timing, and no result depends on it.

#include "kernels/cuda/topics.cuh"

namespace infogeo::cuda {

/// A document goes to the register kernel with the fewest warps that hold it: 1 to 6, 8, 12 or 16.
constexpr int register_queues = 9;
constexpr int warps_of_queue(int queue) { return queue < 6 ? queue + 1 : 4 * (queue - 4); }

/// All others go to the tiled kernel, by half octaves of their length, so that the longest can start first.
constexpr int tiled_queues = 16;
constexpr int all_queues = register_queues + tiled_queues;

constexpr int most_split_sweeps = 12;

/// Zero at the start of an E-step.
struct QueueCounters {
  int sizes[all_queues];
  int handed_over;                        // from the register kernel to the narrow one
  int jobs_taken[most_split_sweeps + 2];  // in each launch of the tiled kernel
};

struct FitQueues {
  QueueCounters* counters;
  View<std::int32_t, 2> members;  // [all_queues, documents]

  /// The document at `place` in the tiled kernel's order, or -1 after the last.
  __device__ int tiled_document(int place) const {
    for (int queue = all_queues - 1; queue >= register_queues; --queue) {
      const int size = counters->sizes[queue];
      if (place < size) return members[queue][place];
      place -= size;
    }
    return -1;
  }

  bool operator==(const FitQueues&) const = default;
};

}  // namespace infogeo::cuda
