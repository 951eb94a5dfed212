#pragma once

// What a test may set and read in the emulator. Link `infogeo_emulator` to use it: a module loaded
// later shares the same state. Use it only while no other thread is calling CUDA.

#include <cstddef>
#include <cstdint>
#include <vector>

namespace infogeo::emulator {

/// The order of the lanes in a warp and of the warps in a block. Blocks are always shuffled.
enum class Order { forward, reverse, shuffled };

/// Whether queued work runs at once, or only when something waits for it.
enum class Streams { eager, late };

/// Whether `__expf` and its like err as much as a GPU's may.
enum class Intrinsics { perturbed, exact };

struct Settings {
  Order order = Order::shuffled;                  // INFOGEO_EMULATOR_ORDER
  Streams streams = Streams::late;                // INFOGEO_EMULATOR_STREAMS
  Intrinsics intrinsics = Intrinsics::perturbed;  // INFOGEO_EMULATOR_INTRINSICS
  bool has_old_driver = false;                    // INFOGEO_EMULATOR_DRIVER
  int devices = 1;                                // INFOGEO_EMULATOR_DEVICES
  std::vector<int> cards;  // which of the node's cards each device is, by CUDA_VISIBLE_DEVICES
  std::size_t device_bytes = std::size_t{2} << 30;  // the capacity of each device
  bool counts_loads = false;
};

/// Accepted calls, counted when they are made rather than when their work runs.
struct Counters {
  std::int64_t launches = 0;  // outside graphs
  std::int64_t graphs_built = 0;
  std::int64_t graph_launches = 0;
  std::int64_t synchronisations = 0;  // of a stream or a device, and copies that block the host
  std::int64_t event_waits = 0;       // cudaEventSynchronize
  std::int64_t device_allocations = 0;
  std::int64_t pinned_allocations = 0;  // cudaMallocHost and cudaHostRegister
  std::int64_t bytes_to_device = 0;
  std::int64_t bytes_from_device = 0;
  // Kernels' reads of global memory, counted as they run: as requested, and in whole sectors of 32 bytes.
  std::int64_t bytes_loaded = 0;
  std::int64_t sector_bytes_loaded = 0;
};

/// Starts from the environment; assign to a member to change it.
Settings& settings();

Counters& counters();
inline void reset_counters() { counters() = {}; }

}  // namespace infogeo::emulator
