#pragma once

#include <Random123/philox.h>

#include <cstdint>
#include <utility>

#include "kernels/core/view.hpp"

namespace infogeo {

/// What random numbers are for. Each use has its own stream; stored runs depend on these values.
enum class RandomUse : std::uint32_t {
  initial_topics = 1,
  stripe_order = 2,
  block_order = 3,
  order_in_block = 4,
  heldout_split = 5,
  planted_topics = 6,
  planted_documents = 7,
  planted_matrices = 8,
  cluster_seeds = 9,
  folds = 10,
  search_noise = 11,
  search_tails = 12,
  search_restarts = 13,
  initial_weights = 14,
  validation_split = 15,
  example_order = 16,
  sampled_targets = 17,
  whitening_sample = 18,
};

/// Philox 4x32-10 (Salmon, Moraes, Dror and Shaw, 2011), keyed by a global item, so that a draw does not
/// depend on which rank or thread makes it.
class Random {
 public:
  INFOGEO_HOST_DEVICE Random(std::uint64_t seed, RandomUse use, std::uint64_t item, std::uint32_t round = 0) {
    const r123::Philox4x32::ctr_type purpose = {{static_cast<std::uint32_t>(use), round, 0, 0}};
    const auto mixed = r123::Philox4x32()(purpose, {{low(seed), high(seed)}});
    key_ = {{mixed[0], mixed[1]}};
    counter_ = {{0, 0, low(item), high(item)}};
  }

  INFOGEO_HOST_DEVICE std::uint32_t bits() {
    if (used_ == 4) {
      block_ = r123::Philox4x32()(counter_, key_);
      counter_.incr();
      used_ = 0;
    }
    return block_[used_++];
  }

  /// The 128 bits at a place in any item's stream, for threads that share one.
  INFOGEO_HOST_DEVICE r123::Philox4x32::ctr_type block_of(std::uint64_t item, std::uint32_t place) const {
    return r123::Philox4x32()({{place, 0, low(item), high(item)}}, key_);
  }

  /// In (0, 1), never at an end.
  INFOGEO_HOST_DEVICE double uniform() { return (bits() + 0.5) * 0x1p-32; }

  /// In [0, bound), for bound up to 2^32; biased by at most bound / 2^32.
  INFOGEO_HOST_DEVICE Index below(Index bound) {
    return static_cast<Index>((bits() * static_cast<std::uint64_t>(bound)) >> 32U);
  }

 private:
  static constexpr std::uint32_t low(std::uint64_t x) { return static_cast<std::uint32_t>(x); }
  static constexpr std::uint32_t high(std::uint64_t x) { return static_cast<std::uint32_t>(x >> 32U); }

  r123::Philox4x32::key_type key_{};
  r123::Philox4x32::ctr_type counter_{};
  r123::Philox4x32::ctr_type block_{};
  int used_ = 4;
};

/// Fisher-Yates. Unlike std::shuffle, it gives the same order with every standard library.
template <class Range>
void shuffle(Range&& items, Random random) {
  for (auto left = static_cast<Index>(items.size()); left > 1; --left) {
    std::swap(items[left - 1], items[random.below(left)]);
  }
}

}  // namespace infogeo
