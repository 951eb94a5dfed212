#pragma once

#include <array>

#include "engine/runtime/runtime.hpp"
#include "kernels/core/buffer.hpp"
#include "kernels/evolution.hpp"

namespace infogeo::evolution {

/// What each place in a ranking counts for, best first.
struct Utilities {
  std::vector<double> for_mean;
  std::vector<double> for_shape;
  bool evens_negatives = false;

  /// The utilities of Wierstra et al. (2014), which sum to 0.
  static Utilities shaped(Index population);
};

/// A generation's noise, ranking and weights, spread over the ranks.
///
/// Each rank evaluates an even share. Sums run over fixed blocks of samples, so a rank draws every block that
/// its share touches, and sums those that begin in it. A population of at most d is one block, which every
/// rank draws and sums: then only the values travel.
class Population {
 public:
  Population(Runtime& runtime, Index dimension, Index size);

  Index size() const { return size_; }
  Index dimension() const { return dimension_; }
  Index block() const { return block_; }
  Range share() const { return share_; }
  Range drawn() const { return drawn_; }
  /// Rows of `noise`, in whole blocks.
  Range summed() const { return summed_; }
  Index reduced_bytes() const { return reduced_bytes_; }

  /// A row for each sample drawn, and room for one more.
  View<double, 2> noise() const { return {noise_.view().data, {drawn_.size(), dimension_}}; }
  /// Normal, or with `freedom` above 0 a Student t.
  void draw(Index generation, double freedom);

  /// Ranks the generation, given this rank's values on the device. `sign` is -1 to maximise. Collective.
  Ranking rank(const double* values, double sign);
  /// Copies a row of one rank's `candidates` to all. Collective.
  void spread_row(const double* candidates, Index sample, double* out);

  void set_utilities(const Utilities& utilities);
  /// Fills the rows of WeighSamples; the squared norms only if they are needed or `with_norms`.
  View<const double, 2> weigh(bool with_norms);
  /// The total over all ranks of the summed blocks' `sums`, of weighted products of two entries of noise at
  /// most. Collective.
  const double* total(View<const double, 2> sums);
  /// Sums two terms of each sample's weights over the whole population, on the host. Collective.
  std::array<double, 2> sum_over_samples(
      const std::function<std::array<double, 2>(double utility, double place, double squared_norm)>& terms)
      const;

 private:
  void spread(const double* mine, Range places, double sign, View<double> out);

  Runtime& runtime_;
  Device& device_;
  EvolutionKernels& kernels_;
  Index dimension_;
  Index size_;
  Index block_;
  Range share_;
  Range drawn_;
  Range summed_;
  double freedom_ = 0;
  bool evens_negatives_ = false;
  double total_utility_ = 0;
  Index reduced_bytes_ = 0;
  std::unique_ptr<FixedPointSum> sum_;
  Buffer<double> noise_;
  Buffer<double> keys_;
  Buffer<double> sorted_;
  Buffer<std::int32_t> order_;
  Buffer<Ranking> ranking_;
  Buffer<double> running_sums_;
  Buffer<double> weights_;
  Buffer<double> total_;
};

}  // namespace infogeo::evolution
