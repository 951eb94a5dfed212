#include "engine/svi/striped_order.hpp"

#include <algorithm>
#include <numeric>

#include "kernels/core/random.hpp"

namespace infogeo {
namespace {

constexpr Index most_stripes = 1024;

template <class T>
void make_permutation(std::vector<T>& order, Index size, const Random& random) {
  order.resize(size);
  std::iota(order.begin(), order.end(), 0);
  shuffle(order, random);
}

}  // namespace

StripedOrder::StripedOrder(Index items, Index block_size, std::uint64_t seed)
    : block_size_(block_size), seed_(seed), stripes_(std::clamp<Index>(items / 4, 1, most_stripes)) {
  std::vector<Index> in_file_order;
  make_permutation(in_file_order, stripes(), Random(seed, RandomUse::stripe_order, 0));
  Index first = 0;
  for (const Index stripe : in_file_order) {
    const Index turns = ceil_div(items - stripe, stripes());
    stripes_[stripe].items = {first, first + turns};
    first += turns;
  }
}

std::vector<Range> StripedOrder::blocks_of(Index stripe, Index epoch) const {
  const Range items = items_of(stripe);
  std::vector<Range> blocks(ceil_div(items.size(), block_size_));
  for (Index i = 0; i < std::ssize(blocks); ++i) blocks[i] = items.piece(i, std::ssize(blocks));
  shuffle(blocks, Random(seed_, RandomUse::block_order, items.first, epoch));
  return blocks;
}

void StripedOrder::move_to(Stripe& stripe, Index turn) const {
  while (!stripe.turns.contains(turn)) {
    stripe.block = stripe.blocks[stripe.blocks_begun++];
    stripe.turns = {stripe.turns.last, stripe.turns.last + stripe.block.size()};
  }
  make_permutation(stripe.order_in_block, stripe.block.size(),
                   Random(seed_, RandomUse::order_in_block, stripe.block.first, stripe.epoch));
}

StripedOrder::Place StripedOrder::at(Index epoch, Index position) {
  Stripe& stripe = stripes_[stripe_at(position)];
  const Index turn = position / stripes();
  if (stripe.epoch != epoch || turn < stripe.turns.first)
    stripe = {stripe.items, epoch, blocks_of(stripe_at(position), epoch)};
  if (!stripe.turns.contains(turn)) move_to(stripe, turn);
  return {stripe.block.first + stripe.order_in_block[turn - stripe.turns.first], stripe.block};
}

Range StripedOrder::next_block(Index stripe) const {
  const Stripe& state = stripes_[stripe];
  return state.blocks_begun < std::ssize(state.blocks) ? state.blocks[state.blocks_begun]
                                                       : blocks_of(stripe, state.epoch + 1)[0];
}

}  // namespace infogeo
