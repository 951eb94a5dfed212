#pragma once

#include <memory>

#include "engine/runtime/detail/node_memory.hpp"
#include "engine/runtime/fixed_point_sum.hpp"
#include "kernels/core/buffer.hpp"

namespace infogeo {

/// Sums in the host's memory, which is pinned if the device is a GPU.
///
/// The ranks of a node add their terms up in memory that they share, each a slice, and one rank a node takes
/// the sum to the network. Where memory cannot be shared, MPI does it all.
class StagedSum final : public FixedPointSum {
 public:
  StagedSum(const Ranks& ranks, Device& device);
  StagedSum(const StagedSum&) = delete;
  StagedSum& operator=(const StagedSum&) = delete;
  ~StagedSum() override;

  View<std::int64_t> terms(Index size) override;
  View<const std::int64_t> total() override;

 private:
  void grow(Index capacity);
  std::int64_t* host_terms();
  const std::int64_t* sum_through_node_memory();

  const Ranks& ranks_;
  Device& device_;
  Buffer<std::int64_t> on_device_;
  std::unique_ptr<NodeMemory> host_;  // a slot for each rank that shares it; the sum replaces the first
  Index size_ = 0;
  Index capacity_ = 0;
};

}  // namespace infogeo
