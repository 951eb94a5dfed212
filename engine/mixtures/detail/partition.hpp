#pragma once

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>
#include <vector>

#include "kernels/core/view.hpp"

namespace infogeo::mixtures {

/// Clusters of centred rows that share one diagonal covariance: a model simple enough to judge with few rows.
class Partition {
 public:
  /// Only the `judged` columns count in the score. `noise` is added to each column's variance.
  Partition(View<const double, 2> rows, std::vector<Index> labels, Index clusters,
            const std::vector<Index>& judged, const double* noise)
      : labels_(std::move(labels)),
        judged_(&judged),
        width_(rows.extents[1]),
        sizes_(clusters),
        means_(clusters * width_),
        scatter_(width_) {
    for (Index j = 0; j < width_; ++j) scatter_[j] = noise[j] * static_cast<double>(labels_.size());
    for (Index i = 0; i < rows.extents[0]; ++i) {
      const double size = ++sizes_[labels_[i]];
      double* mean = &means_[labels_[i] * width_];
      for (Index j = 0; j < width_; ++j) {
        const double gap = rows[i][j] - mean[j];
        mean[j] += gap / size;
        scatter_[j] += gap * gap * (size - 1) / size;
      }
    }
  }

  const std::vector<Index>& labels() const { return labels_; }
  const double* mean(Index cluster) const { return &means_[cluster * width_]; }
  Index in_use() const { return std::ssize(sizes_) - std::ranges::count(sizes_, 0); }

  /// The integrated completed likelihood of a row (Biernacki, Celeux and Govaert, 2000).
  double score() const {
    double log_determinant = 0;
    for (const Index j : *judged_) log_determinant += std::log(variance(j));
    return score_with(log_determinant);
  }
  /// The same with another covariance.
  double score_with(double log_determinant) const {
    const auto rows = static_cast<double>(labels_.size());
    // A mean costs the digits that it takes to state, which are few where each column says little.
    double signal = 0;
    for (Index k = 0; k < std::ssize(sizes_); ++k) {
      for (const Index j : *judged_) signal += sizes_[k] * mean(k)[j] * mean(k)[j] / variance(j);
    }
    signal /= static_cast<double>(in_use() * std::ssize(*judged_));
    const double cost = std::min(std::log(rows), 1 + std::log1p(signal));
    double score = -static_cast<double>((in_use() - 1) * width_) * cost / (2 * rows) - log_determinant / 2;
    for (const double size : sizes_) score += size > 0 ? size / rows * std::log(size / rows) : 0;
    return score;
  }

  /// Joins the nearest two by Ward's criterion, and returns the size of the smaller.
  double join_nearest() {
    std::tuple<double, Index, Index> nearest{HUGE_VAL, 0, 0};
    for (Index b = 0; b < std::ssize(sizes_); ++b) {
      for (Index a = 0; a < b && sizes_[b] > 0; ++a) {
        if (sizes_[a] == 0) continue;
        double squares = 0;
        for (const Index j : *judged_) squares += std::pow(mean(a)[j] - mean(b)[j], 2) / variance(j);
        nearest = std::min(nearest, {squares * sizes_[a] * sizes_[b] / (sizes_[a] + sizes_[b]), a, b});
      }
    }
    const auto [cost, a, b] = nearest;
    const double share = sizes_[b] / (sizes_[a] + sizes_[b]);
    for (Index j = 0; j < width_; ++j) {
      const double gap = mean(b)[j] - mean(a)[j];
      scatter_[j] += gap * gap * sizes_[a] * share;
      means_[a * width_ + j] += share * gap;
    }
    std::ranges::replace(labels_, b, a);
    const double smaller = std::min(sizes_[a], sizes_[b]);
    sizes_[a] += std::exchange(sizes_[b], 0);
    return smaller;
  }

 private:
  double variance(Index j) const {
    return scatter_[j] / static_cast<double>(labels_.size()) + least_variance;
  }

  static constexpr double least_variance = 1e-6;

  std::vector<Index> labels_;
  const std::vector<Index>* judged_;
  Index width_;
  std::vector<double> sizes_;
  std::vector<double> means_;
  std::vector<double> scatter_;
};

}  // namespace infogeo::mixtures
