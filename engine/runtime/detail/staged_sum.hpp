#pragma once

#include <cstddef>
#include <memory>

#include "engine/runtime/collective.hpp"
#include "engine/runtime/ranks.hpp"
#include "kernels/core/buffer.hpp"

namespace infogeo {

/// A memory mapping that all ranks of a node see. Unlike an MPI window it has no name to leak, does not
/// count against /dev/shm, and is freed without a collective, so one rank can unwind alone.
class NodeMemory {
 public:
  /// Collective. Null on every rank if any node cannot share, as between containers.
  static std::unique_ptr<NodeMemory> share(const Ranks& ranks, std::size_t bytes);
  /// Memory of this rank alone.
  static std::unique_ptr<NodeMemory> keep_private(std::size_t bytes);

  NodeMemory(void* start, std::size_t bytes, bool shared) : start_(start), bytes_(bytes), shared_(shared) {}
  NodeMemory(const NodeMemory&) = delete;
  NodeMemory& operator=(const NodeMemory&) = delete;
  ~NodeMemory();

  void* data() const { return start_; }
  std::size_t bytes() const { return bytes_; }
  bool is_shared() const { return shared_; }

 private:
  void* start_;
  std::size_t bytes_;
  bool shared_;
};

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
