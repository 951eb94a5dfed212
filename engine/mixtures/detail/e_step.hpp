#pragma once

#include <cmath>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "engine/mixtures/detail/merges.hpp"
#include "engine/mixtures/detail/tiles.hpp"
#include "engine/runtime/reproducible_sum.hpp"

namespace infogeo::mixtures {

/// Sums in 64-bit fixed point, so that it does not matter which thread or rank adds which term.
class BoundedSums {
 public:
  /// The terms of any one sum add up to `bound` at most, in absolute value.
  BoundedSums(Index count, double bound, int threads)
      : scale_(std::ldexp(1.0, 60 - std::ilogb(bound))), sums_(threads, std::vector<std::int64_t>(count)) {}

  void add(int thread, Index sum, double term) {
    sums_[thread][sum] += static_cast<std::int64_t>(term * scale_);
  }
  /// Adds a term to each of the first sums.
  void add(int thread, std::span<const double> terms) {
    for (Index sum = 0; sum < std::ssize(terms); ++sum) add(thread, sum, terms[sum]);
  }

  /// What a term is multiplied by before it is cut to an integer.
  double scale() const { return scale_; }
  /// Adds terms that are already in fixed point to the first sums.
  void add_scaled(std::span<const std::int64_t> terms) {
    for (std::size_t sum = 0; sum < terms.size(); ++sum) sums_[0][sum] += terms[sum];
  }

  /// Collective, and the last call.
  std::vector<double> totals(const Ranks& ranks) {
    std::vector<std::int64_t>& all = sums_[0];
    for (std::size_t thread = 1; thread < sums_.size(); ++thread) {
      for (std::size_t sum = 0; sum < all.size(); ++sum) all[sum] += sums_[thread][sum];
    }
    ranks.sum(all);
    std::vector<double> totals(all.begin(), all.end());
    for (double& total : totals) total /= scale_;
    return totals;
  }

 private:
  double scale_;
  std::vector<std::vector<std::int64_t>> sums_;
};

/// What a rank's rows of a batch add up to.
struct BatchSums {
  BoundedSums statistics;  // (K, moments), then the entropy that each group of the MergeRound would lose
  ReproducibleSums log_normaliser{1};
};

/// Finds each row's responsibilities, and sums the rows' moments with these weights. Each tile is computed
/// alone and added in fixed point, so the sums have the same bits on any number of ranks and threads.
class EStep {
 public:
  virtual ~EStep() = default;

  virtual void add_batch(const Minibatch& batch, const Posterior& posterior, const MergeRound& round,
                         BatchSums& sums) = 0;
};

/// The E-step on the runtime's device. `tiles` hold the shard's rows on the host, and have this `noise`.
std::unique_ptr<EStep> open_e_step(RowShard& shard, const Tiles& tiles, const Moments& layout,
                                   Index components, const std::vector<double>& noise, Device& device);

}  // namespace infogeo::mixtures
