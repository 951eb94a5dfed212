#include "engine/mixtures/detail/row_shard.hpp"

#include <algorithm>
#include <bit>

#include "kernels/core/parallel.hpp"

namespace infogeo::mixtures {
namespace {

constexpr Index values_per_stripe_block = 8192;
constexpr Index most_resident_bytes = Index{1} << 30;

/// A power of two, as the stripes of any large array are, so that the bundles are equal.
Index count_bundles(Index batch, Index stripes) {
  return std::min<Index>(std::bit_ceil<std::uint64_t>(ceil_div(batch, Tile::capacity)), stripes);
}

}  // namespace

RowShard::RowShard(const ArrayReader& array, Units units, Index batch, const std::string& resident,
                   const Runtime& runtime)
    : array_(array),
      units_(std::move(units)),
      width_(array.item_size()),
      block_rows_(ceil_div(values_per_stripe_block, width_)),
      order_(array.items(), block_rows_, runtime.seed()),
      bundles_(count_bundles(std::min(batch, array.items()), order_.stripes())),
      my_bundles_(Range{0, bundles_}.piece(runtime.ranks().rank(), runtime.ranks().size())),
      windows_(order_.stripes()) {
  const Index bytes = 8 * width_ * (array.items() / bundles_) * my_bundles_.size();
  if (resident == "no" || (resident == "auto" && bytes > most_resident_bytes)) return;
  // In the file's order, which is the only fast one if it is compressed.
  std::vector<Index> mine;
  for (Index stripe = 0; stripe < order_.stripes(); ++stripe) {
    if (my_bundles_.contains(stripe % bundles_)) mine.push_back(stripe);
  }
  std::ranges::sort(mine, {}, [this](Index stripe) { return order_.items_of(stripe).first; });
  for (const Index stripe : mine) row_at(stripe, {order_.items_of(stripe).first, order_.items_of(stripe)});
}

const double* RowShard::row_at(Index stripe, StripedOrder::Place place) {
  Window& window = windows_[stripe];
  if (!window.rows.contains(place.item)) {
    {
      const std::scoped_lock one_reader(reading_);
      window = {place.block, read_rows(array_, place.block)};
    }
    units_.standardise(window.values);
  }
  return &window.values[(place.item - window.rows.first) * width_];
}

void RowShard::for_each_tile(const Minibatch& batch, const Tiles& tiles,
                             const std::function<void(Tile&, int)>& work) {
  const bool takes_all = batch.positions.size() == array_.items();  // then there is no need to shuffle
  const auto visit_bundle = [&](Index bundle, Index /*next*/, int thread) {
    Tile& tile = *tiles[thread];
    tile.clear();
    const auto take = [&](Index stripe, StripedOrder::Place place) {
      if (tile.size() == Tile::capacity) {
        work(tile, thread);
        tile.clear();
      }
      tile.add(row_at(stripe, place));
    };
    for (Index stripe = my_bundles_.first + bundle; stripe < order_.stripes(); stripe += bundles_) {
      if (takes_all) {
        const Range rows = order_.items_of(stripe);
        for (Index row = rows.first; row < rows.last; ++row)
          take(stripe, {row, {row, std::min(row + block_rows_, rows.last)}});
        continue;
      }
      for (Index position = order_.first_turn(stripe, batch.positions.first); position < batch.positions.last;
           position += order_.stripes())
        take(stripe, order_.at(batch.epoch, position));
    }
    if (tile.size() > 0) work(tile, thread);
  };
  parallel_for(static_cast<int>(tiles.size()), my_bundles_.size(), 1, visit_bundle);
}

}  // namespace infogeo::mixtures
