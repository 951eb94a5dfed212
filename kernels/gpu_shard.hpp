#pragma once

// A rank's documents kept on a GPU, which also shuffles them and packs their batches.

#include <bit>

#include "kernels/core/range.hpp"
#include "kernels/documents.hpp"

namespace infogeo {

/// How a shard stores an entry. A narrow one is 32 bits, with the count above the word. A wide one is 32 bits
/// for each.
class EntryCode {
 public:
  static constexpr EntryCode narrow(Index terms) {
    return EntryCode(static_cast<unsigned>(std::bit_width(static_cast<std::uint32_t>(terms - 1))));
  }
  static constexpr EntryCode wide() { return EntryCode(32); }

  /// The 32-bit cells of an entry.
  constexpr Index cells() const { return word_bits_ < 32 ? 1 : 2; }

  /// False if a count does not fit.
  bool encode(const Document& entries, std::uint32_t* coded) const {
    const auto word = [&](Index i) { return static_cast<std::uint32_t>(entries.words[i]); };
    const auto count = [&](Index i) { return static_cast<std::uint32_t>(entries.counts[i]); };
    if (cells() == 2) {
      for (Index i = 0; i < entries.size(); ++i) {
        coded[2 * i] = word(i);
        coded[2 * i + 1] = count(i);
      }
      return true;
    }
    const unsigned shift = word_bits_;
    std::uint32_t count_bits = 0;
    for (Index i = 0; i < entries.size(); ++i) {
      coded[i] = word(i) | count(i) << shift;
      count_bits |= count(i);
    }
    return count_bits <= UINT32_MAX >> shift;
  }

  struct Entry {
    std::uint32_t word;
    std::uint32_t count;
  };
  constexpr Entry decode(const std::uint32_t* coded, Index i) const {
    if (cells() == 2) return {coded[2 * i], coded[2 * i + 1]};
    return {coded[i] & ((1U << word_bits_) - 1), coded[i] >> word_bits_};
  }

 private:
  explicit constexpr EntryCode(unsigned word_bits) : word_bits_(word_bits) {}

  unsigned word_bits_;
};

struct ShardShape {
  Index terms;
  Index documents;  // at most INT32_MAX
  Index entries;    // or a bound on them
  EntryCode code;

  /// A document has two offsets and its place in the order.
  constexpr Index bytes() const { return 4 * code.cells() * entries + 20 * documents; }
};

/// Consecutive documents of a shard, which an epoch shuffles among themselves.
struct ShuffledBlock {
  Index stream;  // the item of its random stream
  std::int32_t first;
  std::int32_t size;
  Index first_place;
};

/// A block's documents take every `stride`-th place from its first. The blocks fill each place once.
struct EpochOrder {
  std::span<const ShuffledBlock> blocks;
  Index stride;
  std::uint64_t seed;
  std::uint32_t epoch;
};

/// The host's work for a batch does not depend on its size.
class GpuShard {
 public:
  virtual ~GpuShard() = default;

  /// The next documents: their offsets from 0, and their coded entries. Waits for the transfer.
  virtual void append(std::span<const Index> offsets, const std::uint32_t* coded) = 0;

  /// Once all documents are in. Holds for the batches started after it.
  virtual void shuffle(const EpochOrder& order) = 0;

  /// Starts to pack the documents at these places, while the GPU works on earlier batches.
  virtual void start(Range places) = 0;
  /// Waits for the packing alone. Kernels queued between now and the next `start` may read the batch.
  virtual PackedBatch finish() = 0;
};

}  // namespace infogeo
