#pragma once

// Bags of words, and their way into a batch on a device.

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/core/buffer.hpp"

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
  const Index* host_offsets;  // the same offsets, which `infer_collapsed` alone needs
  float unit = 1;             // what a count of 1 stands for: a power of two, below 1 for fractional counts

  constexpr Index size() const { return offsets.size() - 1; }

  bool operator==(const Documents&) const = default;
};

/// A batch's first documents, which a GPU can fit while the weights of the others' words are on their way. A
/// small batch has none, since they would not fill the GPU.
constexpr Index head_of_batch(Index documents) { return documents < 1024 ? 0 : documents / 4; }

struct PackedBatch {
  Documents documents;
  Index tokens;
  std::span<std::uint64_t> word_marks;        // on the host: a bit for each word that occurs
  std::span<const std::uint64_t> head_marks;  // the same for the head, if there is one
};

/// Packs documents that lie all over the host's memory into a batch on a device, while that works on earlier
/// batches.
class HostPacker {
 public:
  /// For words below `terms`.
  HostPacker(Device& device, Index terms, int threads)
      : threads_(threads),
        marks_(ceil_div(terms, 64)),
        offset_upload_(device),
        word_upload_(device),
        count_upload_(device) {}

  /// Moves 16 bytes an entry. Kernels queued between now and the next call may read the batch.
  PackedBatch pack(std::span<const Document> documents);

 private:
  int threads_;
  std::vector<std::uint64_t> marks_;
  std::vector<std::uint64_t> head_marks_;
  Upload<Index> offset_upload_;
  // Apart, so that no address depends on the batch and a GPU can replay its work.
  Upload<std::int32_t> word_upload_;
  Upload<std::int32_t> count_upload_;
};

}  // namespace infogeo
