#pragma once

#include <cmath>
#include <memory>
#include <span>
#include <vector>

#include "engine/mixtures/detail/posterior.hpp"
#include "engine/runtime/runtime.hpp"
#include "kernels/core/buffer.hpp"
#include "kernels/dense/block.hpp"

namespace infogeo::mixtures {

/// One thread's workspace for a few rows. A Gaussian's log density is linear in a row's moments, so both
/// halves of a step are one matrix product with them: 2 K flops for each moment of each row.
/// The results depend on the rows and their order alone.
class Tile {
 public:
  static constexpr Index capacity = 256;
  /// Smaller shares are not exact: they are kept clear of the subnormal numbers, which are slow.
  static constexpr double least_share = 1e-250;

  /// Each column's squares are raised by its `noise`, if there is any.
  Tile(const Moments& layout, Index components, std::vector<double> noise, const std::string& simd_level);

  Index size() const { return size_; }
  void clear() {
    size_ = 0;
    expanded_from_ = -1;
  }
  /// A row that starts with NaN has moments of 0, and so no weight.
  void add(const double* row) {
    const bool counts = !std::isnan(row[0]);
    double* cell = values_.view().data + size_++;
    cell[0] = counts ? 1 : 0;
    for (Index j = 0; j < layout_.columns; ++j) cell[(1 + j) * stride] = counts ? row[j] : 0;
  }
  const double* column(Index j) const { return values_.view().data + (1 + j) * stride; }

  /// A value for each component and row, (K, rows).
  Block<double> table() const { return {table_.view().data, components_, size_, stride}; }
  /// table = coefficients moments^T, for coefficients of (K, moments).
  void evaluate(std::span<const double> coefficients);
  /// Turns the table from logarithms into each row's shares, and returns the logarithms of their sums.
  std::span<const double> normalise();
  /// Each component's moments of the rows, weighted by the table: (K, moments).
  std::span<const double> weighted_moments();

 private:
  static constexpr Index stride = capacity + 8;  // a power of two would crowd a few sets of the cache
  static constexpr Index moments_at_once = 128;

  Block<const double> expand(Index first_moment);
  Block<double> per_moment() const { return {per_moment_.view().data, components_, layout_.size()}; }

  Moments layout_;
  Index components_;
  std::vector<double> noise_;
  std::vector<std::pair<Index, Index>> factors_;  // of each moment, as rows of `values_`
  std::unique_ptr<Device> core_;
  Buffer<double> values_;  // ones, then a row for each column
  Buffer<double> expanded_;
  Buffer<double> table_;
  Buffer<double> per_moment_;
  Buffer<double> per_row_;
  Index size_ = 0;
  Index expanded_from_ = -1;
};

using Tiles = std::vector<std::unique_ptr<Tile>>;

/// One for each thread. Collective.
Tiles open_tiles(const Moments& layout, Index components, const Runtime& runtime,
                 const std::vector<double>& noise = {});

}  // namespace infogeo::mixtures
