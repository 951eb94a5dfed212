#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <numbers>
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
  hash_directions = 19,
  image_windows = 20,
  projection_sample = 21,
  recall_sample = 22,
  episodes = 23,
  critic_waves = 24,
  first_unmixing = 25,
  encoder_weights = 26,
  encoder_noise = 27,
  metric_buckets = 28,
  metric_examples = 29,
  penalty_pairs = 30,
  penalty_bases = 31,
  planted_lengths = 32,
  first_assignments = 33,
  sweeps = 34,
  topic_splits = 35,
  mean_starts = 36,
};

using RandomBlock = std::array<std::uint32_t, 4>;

/// Philox 4x32-10 (Salmon, Moraes, Dror and Shaw, 2011). Their Random123, which the tests hold it to, is not
/// to be had without root on many systems.
constexpr RandomBlock philox(RandomBlock x, std::uint64_t key) {
  auto key0 = static_cast<std::uint32_t>(key);
  auto key1 = static_cast<std::uint32_t>(key >> 32U);
#ifndef __CUDACC__
#pragma GCC unroll 10
#endif
  for (int round = 0; round < 10; ++round, key0 += 0x9E3779B9U, key1 += 0xBB67AE85U) {
    const std::uint64_t a = std::uint64_t{0xD2511F53U} * x[0];
    const std::uint64_t b = std::uint64_t{0xCD9E8D57U} * x[2];
    x = {static_cast<std::uint32_t>(b >> 32U) ^ x[1] ^ key0, static_cast<std::uint32_t>(b),
         static_cast<std::uint32_t>(a >> 32U) ^ x[3] ^ key1, static_cast<std::uint32_t>(a)};
  }
  return x;
}

/// A stream keyed by a global item, so that a draw does not depend on which rank or thread makes it.
class Random {
 public:
  INFOGEO_HOST_DEVICE Random(std::uint64_t seed, RandomUse use, std::uint64_t item, std::uint32_t round = 0)
      : item_(item) {
    const RandomBlock mixed = philox({static_cast<std::uint32_t>(use), round, 0, 0}, seed);
    key_ = mixed[0] | std::uint64_t{mixed[1]} << 32U;
  }

  INFOGEO_HOST_DEVICE std::uint32_t bits() {
    if (used_ == 4) {
      block_ = philox({low(place_), high(place_), low(item_), high(item_)}, key_);
      ++place_;
      used_ = 0;
    }
    // Shifted and not indexed, so that a GPU keeps the block in registers.
    const std::uint32_t next = block_[0];
    block_ = {block_[1], block_[2], block_[3], 0};
    ++used_;
    return next;
  }

  INFOGEO_HOST_DEVICE std::uint64_t long_bits() {
    const std::uint64_t upper = bits();
    return upper << 32U | bits();
  }

  /// Another item's stream, from its start.
  Random of_item(std::uint64_t item) const {
    Random other = *this;
    other.item_ = item;
    other.place_ = 0;
    other.used_ = 4;
    return other;
  }

  /// The 128 bits at a place in any item's stream, for threads that share one.
  INFOGEO_HOST_DEVICE RandomBlock block_of(std::uint64_t item, std::uint32_t place) const {
    return philox({place, 0, low(item), high(item)}, key_);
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

  std::uint64_t key_ = 0;
  std::uint64_t item_;
  std::uint64_t place_ = 0;
  RandomBlock block_{};
  int used_ = 4;
};

/// By Box and Muller's method.
inline double standard_normal(Random& random) {
  const double radius = std::sqrt(-2 * std::log(random.uniform()));
  return radius * std::cos(2 * std::numbers::pi * random.uniform());
}

/// A positive draw of mean 1, whose logarithm is normal with the standard deviation `spread`.
inline double log_normal(Random random, double spread) {
  return std::exp(spread * (standard_normal(random) - spread / 2));
}

/// Fisher-Yates. Unlike std::shuffle, it gives the same order with every standard library.
template <class Range>
INFOGEO_HOST_DEVICE void shuffle(Range&& items, Random random) {
  for (auto left = static_cast<Index>(items.size()); left > 1; --left) {
    std::swap(items[left - 1], items[random.below(left)]);
  }
}

}  // namespace infogeo
