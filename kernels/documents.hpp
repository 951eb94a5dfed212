#pragma once

// Bags of words, and their way into a batch on a device.

#include <cstdint>
#include <memory>
#include <span>

#include "kernels/core/device.hpp"
#include "kernels/core/view.hpp"

namespace infogeo {

/// One document's distinct words and their counts, not owned.
struct Document {
  std::span<const std::int32_t> words;
  std::span<const std::int32_t> counts;

  Index size() const { return std::ssize(words); }
};

/// Documents as compressed rows: document d has entries offsets[d] to offsets[d + 1], each a distinct word
/// and its positive count.
struct Documents {
  View<const Index> offsets;
  View<const std::int32_t> words;
  View<const std::int32_t> counts;
  const Index* host_offsets;  // the same offsets, for planning launches
  float unit = 1;             // what a count of 1 stands for: a power of two, below 1 for fractional counts

  constexpr Index size() const { return offsets.size() - 1; }
};

struct PackedBatch {
  Documents documents;
  Index tokens;
  std::span<std::uint64_t> word_marks;  // on the host: a bit for each word that occurs
};

/// Packs scattered documents into a batch on a device, while the device works on earlier batches.
class BatchPacker {
 public:
  virtual ~BatchPacker() = default;

  /// Moves 16 bytes an entry.
  virtual void start(std::span<const Document> documents) = 0;

  /// Waits for the packing alone. Kernels queued between now and the next `start` may read the batch.
  virtual PackedBatch finish() = 0;
};

/// For documents in the host's memory, with words below `terms`. `Device::open_packer` is for those in the
/// device's.
std::unique_ptr<BatchPacker> open_host_packer(Device& device, Index terms, int threads);

/// Sets each word's bit. Threads may share `marks`.
void mark_words(std::span<const std::int32_t> words, std::span<std::uint64_t> marks);

}  // namespace infogeo
