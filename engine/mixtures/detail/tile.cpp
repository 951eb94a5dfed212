#include "engine/mixtures/detail/tile.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <utility>

#include "kernels/cpu_device.hpp"
#include "kernels/dense.hpp"

namespace infogeo::mixtures {
namespace {

using Line = Eigen::Map<Eigen::ArrayXd, Eigen::Aligned16>;

}  // namespace

Tile::Tile(const Moments& layout, Index components, std::vector<double> noise, const std::string& simd_level)
    : layout_(layout),
      components_(components),
      noise_(std::move(noise)),
      core_(cpu::open_device(1, simd_level)),
      values_(*core_, (1 + layout.columns) * stride),
      expanded_(*core_, moments_at_once * stride),
      table_(*core_, components * stride),
      per_moment_(*core_, components * layout.size()),
      per_row_(*core_, 2 * stride) {
  for (Index j = 0; j <= layout.columns; ++j) factors_.emplace_back(j, 0);
  layout.for_each_product([this](Index i, Index j, Index /*place*/) { factors_.emplace_back(1 + i, 1 + j); });
}

/// As many moments as stay in the cache, (moments, rows).
Block<const double> Tile::expand(Index first_moment) {
  const Block<double> moments{expanded_.view().data, std::min(moments_at_once, layout_.size() - first_moment),
                              size_, stride};
  if (std::exchange(expanded_from_, first_moment) == first_moment) return moments;
  const View<double, 2> values = values_.matrix(stride);
  for (Index p = 0; p < moments.rows; ++p) {
    const auto [i, j] = factors_[first_moment + p];
    Line(moments[p], size_) = Line(values[i], size_) * Line(values[j], size_);
    if (i == j && i > 0 && !noise_.empty()) Line(moments[p], size_) += noise_[i - 1] * Line(values[0], size_);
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
  const double faintest = std::log(least_share) - 1;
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

}  // namespace infogeo::mixtures
