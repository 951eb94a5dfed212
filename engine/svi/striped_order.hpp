#pragma once

#include <cstdint>
#include <vector>

#include "engine/runtime/ranks.hpp"

namespace infogeo {

/// The order in which an epoch visits the items: well mixed even if the file is sorted, yet read in blocks.
///
/// The file is cut into up to 1,024 stripes, and the positions of an epoch take from the stripes in turn, in
/// a random order. Each epoch permutes the contiguous blocks of every stripe and shuffles each block, so a
/// batch draws on a window of one block from every stripe. A stripe belongs to one rank for the whole run,
/// which is why a rank can keep its shard in memory; the order itself does not depend on the ranks.
class StripedOrder {
 public:
  struct Place {
    Index item;
    Range block;
  };

  StripedOrder(Index items, Index block_size, std::uint64_t seed);

  Index stripes() const { return std::ssize(stripes_); }
  Range items_of(Index stripe) const { return stripes_[stripe].items; }
  Index stripe_at(Index position) const { return position % stripes(); }
  /// The stripe's first position at or after `position`. It has every `stripes()`-th from there on.
  Index first_turn(Index stripe, Index position) const {
    return position + (stripe + stripes() - stripe_at(position)) % stripes();
  }

  /// How many positions before `position` are of the stripes `first`, `first + step` and so on, for a
  /// `first` below `step`.
  Index turns_before(Index position, Index first, Index step) const {
    return position / stripes() * ceil_div(stripes() - first, step) +
           ceil_div(stripe_at(position) - first, step);
  }
  /// In the order in which the epoch visits them. Each is shuffled by the stream of its first item.
  std::vector<Range> blocks_of(Index stripe, Index epoch) const;

  /// Fast when each stripe is asked in rising order.
  Place at(Index epoch, Index position);
  /// The block that follows the one that `at` last gave for this stripe.
  Range next_block(Index stripe) const;

 private:
  struct Stripe {
    Range items;
    Index epoch = -1;
    std::vector<Range> blocks;
    Index blocks_begun = 0;
    Range block;
    Range turns;  // which of the stripe's turns `block` serves
    std::vector<std::int32_t> order_in_block;
  };

  void move_to(Stripe& stripe, Index turn) const;

  Index block_size_;
  std::uint64_t seed_;
  std::vector<Stripe> stripes_;
};

}  // namespace infogeo
