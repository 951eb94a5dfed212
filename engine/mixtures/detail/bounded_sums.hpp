#pragma once

#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "engine/runtime/ranks.hpp"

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
  /// To the first sums.
  void add(int thread, std::span<const double> terms) {
    for (Index sum = 0; sum < std::ssize(terms); ++sum) add(thread, sum, terms[sum]);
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

}  // namespace infogeo::mixtures
