#pragma once

#include <array>
#include <cmath>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "engine/mixtures/posterior.hpp"
#include "engine/mixtures/rows.hpp"
#include "engine/svi/schedule.hpp"
#include "engine/svi/striped_order.hpp"
#include "kernels/core/buffer.hpp"
#include "kernels/matrices/mixture_operations.hpp"

namespace infogeo::mixtures {

/// What each moment is the product of. Each column's squares are raised by its `noise`, if there is any.
std::vector<MomentFactors> factors_of(const Moments& layout, const std::vector<double>& noise);

/// One thread's workspace for a few rows. A Gaussian's log density is linear in a row's moments, so both
/// halves of a step are one matrix product with them: 2 K flops for each moment of each row.
/// The results depend on the rows and their order alone.
class Tile {
 public:
  static constexpr Index capacity = tile_rows;
  /// Smaller shares are not exact: they are kept clear of the subnormal numbers, which are slow.
  static constexpr double least_share = 1e-250;
  static double least_log_share() { return std::log(least_share) - 1; }

  Tile(const Moments& layout, Index components, const std::vector<double>& noise,
       const std::string& simd_level);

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
  /// A line of ones and then a line for each column, (1 + columns, rows).
  Block<const double> values() const { return {values_.view().data, 1 + layout_.columns, size_, stride}; }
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
  std::vector<MomentFactors> factors_;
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

/// Opens a tile for each thread. Collective.
Tiles open_tiles(const Moments& layout, Index components, const Runtime& runtime,
                 const std::vector<double>& noise = {});

/// Whether a rank keeps its rows in memory, or streams them.
enum class Resident { automatic, yes, no };
constexpr auto names_of(Resident /*unused*/) { return std::array{"auto", "yes", "no"}; }

/// The stripes of an array that belong to this rank, in standard units.
///
/// The stripes are dealt into bundles, each of which gives a batch about one tile, and a rank takes whole
/// bundles. So the rows that share a tile are the same on any number of ranks and threads.
class RowShard {
 public:
  RowShard(const Items& rows, Units units, Index batch, Resident resident, const Runtime& runtime);

  /// Fills the threads' tiles with this rank's rows of a batch, and calls `work(tile, thread)` on each.
  void for_each_tile(const Minibatch& batch, std::span<const std::unique_ptr<Tile>> tiles,
                     const std::function<void(Tile&, int)>& work);

 private:
  struct Window {
    Range rows;
    std::vector<double> values;
  };

  const double* row_at(Index stripe, StripedOrder::Place place);

  Items rows_;
  Units units_;
  Index width_;
  Index block_rows_;
  StripedOrder order_;
  Index bundles_;
  Range my_bundles_;
  std::vector<Window> windows_;  // of each stripe: all of it if resident, or else one block
};

}  // namespace infogeo::mixtures
