#include "engine/mixtures/detail/tiles.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <bit>
#include <utility>

#include "kernels/core/parallel.hpp"
#include "kernels/cpu_device.hpp"
#include "kernels/dense.hpp"

namespace infogeo::mixtures {
namespace {

using Line = Eigen::Map<Eigen::ArrayXd, Eigen::Aligned16>;

constexpr Index values_per_stripe_block = 8192;
constexpr Index most_resident_bytes = Index{1} << 30;

/// A power of two, as the stripes of any large array are, so that the bundles are equal.
Index count_bundles(Index batch, Index stripes) {
  return std::min<Index>(std::bit_ceil<std::uint64_t>(ceil_div(batch, Tile::capacity)), stripes);
}

}  // namespace

std::vector<MomentFactors> factors_of(const Moments& layout, const std::vector<double>& noise) {
  std::vector<MomentFactors> factors;
  for (Index j = 0; j <= layout.columns; ++j) factors.push_back({j, 0, 0});
  layout.for_each_product([&](Index i, Index j, Index /*place*/) {
    factors.push_back({1 + i, 1 + j, i == j && !noise.empty() ? noise[i] : 0});
  });
  return factors;
}

Tile::Tile(const Moments& layout, Index components, const std::vector<double>& noise,
           const std::string& simd_level)
    : layout_(layout),
      components_(components),
      factors_(factors_of(layout, noise)),
      core_(cpu::open_device(1, simd_level)),
      values_(*core_, (1 + layout.columns) * stride),
      expanded_(*core_, moments_at_once * stride),
      table_(*core_, components * stride),
      per_moment_(*core_, components * layout.size()),
      per_row_(*core_, 2 * stride) {}

/// Expands as many moments as stay in the cache, (moments, rows).
Block<const double> Tile::expand(Index first_moment) {
  const Block<double> moments{expanded_.view().data, std::min(moments_at_once, layout_.size() - first_moment),
                              size_, stride};
  if (std::exchange(expanded_from_, first_moment) == first_moment) return moments;
  const View<double, 2> values = values_.matrix(stride);
  for (Index p = 0; p < moments.rows; ++p) {
    const auto [i, j, noise] = factors_[first_moment + p];
    Line(moments[p], size_) = Line(values[i], size_) * Line(values[j], size_);
    if (noise != 0) Line(moments[p], size_) += noise * Line(values[0], size_);
  }
  return moments;
}

void Tile::evaluate(std::span<const double> coefficients) {
  std::ranges::copy(coefficients, per_moment().data);  // BLAS may round differently at another alignment
  for (Index first = 0; first < layout_.size(); first += moments_at_once) {
    const Block<const double> moments = expand(first);
    core_->dense<double>().gemm(per_moment().some_columns(first, moments.rows), moments, table(), 1,
                                first == 0 ? 0 : 1);
  }
}

std::span<const double> Tile::normalise() {
  const double faintest = least_log_share();
  const Block<double> shares = table();
  Line largest(per_row_.view().data, size_);
  Line sums(per_row_.view().data + stride, size_);
  largest = Line(shares[0], size_);
  for (Index k = 1; k < components_; ++k) largest = largest.max(Line(shares[k], size_));
  sums.setZero();
  for (Index k = 0; k < components_; ++k) {
    Line share(shares[k], size_);
    share = (share - largest).max(faintest).exp();
    sums += share;
  }
  largest += sums.log();
  sums = sums.inverse();
  for (Index k = 0; k < components_; ++k) Line(shares[k], size_) *= sums;
  return {largest.data(), static_cast<std::size_t>(size_)};
}

std::span<const double> Tile::weighted_moments() {
  // Backwards, since `evaluate` has left the last moments expanded.
  for (Index first = round_up(layout_.size(), moments_at_once); (first -= moments_at_once) >= 0;) {
    const Block<const double> moments = expand(first);
    core_->dense<double>().gemm(table(), moments.transposed(),
                                per_moment().some_columns(first, moments.rows));
  }
  return {per_moment().data, static_cast<std::size_t>(per_moment().size())};
}

Tiles open_tiles(const Moments& layout, Index components, const Runtime& runtime,
                 const std::vector<double>& noise) {
  const std::string simd_level = runtime.simd_level();
  Tiles tiles;
  for (int thread = 0; thread < runtime.threads(); ++thread)
    tiles.push_back(std::make_unique<Tile>(layout, components, noise, simd_level));
  return tiles;
}

RowShard::RowShard(const Items& rows, Units units, Index batch, Resident resident, const Runtime& runtime)
    : rows_(checked_rows(rows)),
      units_(std::move(units)),
      width_(rows.array().item_size()),
      block_rows_(ceil_div(values_per_stripe_block, width_)),
      order_(rows.size(), block_rows_, runtime.seed()),
      bundles_(count_bundles(std::min(batch, rows.size()), order_.stripes())),
      my_bundles_(Range{0, bundles_}.piece(runtime.ranks().rank(), runtime.ranks().size())),
      windows_(order_.stripes()) {
  const Index bytes = 8 * width_ * (rows.size() / bundles_) * my_bundles_.size();
  if (resident == Resident::no || (resident == Resident::automatic && bytes > most_resident_bytes)) return;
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
    window = {place.block, rows_.read(place.block)};
    units_.standardise(window.values);
  }
  return &window.values[(place.item - window.rows.first) * width_];
}

void RowShard::for_each_tile(const Minibatch& batch, std::span<const std::unique_ptr<Tile>> tiles,
                             const std::function<void(Tile&, int)>& work) {
  const bool takes_all = batch.positions.size() == rows_.size();  // then there is no need to shuffle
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
