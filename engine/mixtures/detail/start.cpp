#include "engine/mixtures/detail/start.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <tuple>
#include <utility>

#include "engine/maths/linear_algebra.hpp"
#include "kernels/core/parallel.hpp"
#include "kernels/core/random.hpp"
#include "kernels/matrices/row_operations.hpp"

namespace infogeo::mixtures {
namespace {

/// Each row's nearest centre so far, and its squared distance.
struct Assignment {
  std::vector<Index> labels;
  std::vector<double> distances;

  explicit Assignment(Index rows) : labels(rows), distances(rows, HUGE_VAL) {}

  void offer(View<const double, 2> rows, const double* centre, Index label, int threads) {
    const Index width = rows.extents[1];
    parallel_for(threads, rows.extents[0], ceil_div(1 << 15, width), [&](Index first, Index last, int) {
      for (Index i = first; i < last; ++i) {
        const auto distance =
            sum_of_squares<double>(width, [row = rows[i], centre](Index j) { return row[j] - centre[j]; });
        if (distance >= distances[i]) continue;
        distances[i] = distance;
        labels[i] = label;
      }
    });
  }
  double cost() const { return std::accumulate(distances.begin(), distances.end(), 0.0); }
};

Assignment seed_clusters(View<const double, 2> rows, Index clusters, Random random, int threads) {
  Assignment best(rows.extents[0]);
  best.offer(rows, rows[random.below(rows.extents[0])], 0, threads);
  const int trials = 2 + static_cast<int>(2 * std::log(clusters));
  std::vector<double> running(rows.extents[0]);
  for (Index k = 1; k < clusters && best.cost() > 0; ++k) {
    const Assignment before = best;
    std::partial_sum(before.distances.begin(), before.distances.end(), running.begin());
    for (int trial = 0; trial < trials; ++trial) {
      const Index row =
          std::ranges::lower_bound(running, random.uniform() * running.back()) - running.begin();
      Assignment candidate = before;
      candidate.offer(rows, rows[row], k, threads);
      if (trial == 0 || candidate.cost() < best.cost()) best = std::move(candidate);
    }
  }
  return best;
}

Assignment assign_to_means(View<const double, 2> rows, const std::vector<Index>& labels, Index clusters,
                           int threads) {
  const Index width = rows.extents[1];
  std::vector<double> means(clusters * width);
  std::vector<Index> sizes(clusters);
  for (Index i = 0; i < rows.extents[0]; ++i) {
    ++sizes[labels[i]];
    for (Index j = 0; j < width; ++j) means[labels[i] * width + j] += rows[i][j];
  }
  Assignment next(rows.extents[0]);
  for (Index k = 0; k < clusters; ++k) {
    if (sizes[k] == 0) continue;
    for (Index j = 0; j < width; ++j) means[k * width + j] /= sizes[k];
    next.offer(rows, &means[k * width], k, threads);
  }
  return next;
}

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
  /// The score with a covariance of this log determinant in place of the diagonal one.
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

View<const double, 2> view_of(const RowMatrix& rows) { return {rows.data(), {rows.rows(), rows.cols()}}; }

/// A column that mostly has one value, as a border pixel has, would reward a cluster for its few others.
std::vector<Index> telling_columns(View<const double, 2> rows) {
  std::vector<Index> telling;
  std::vector<double> column(rows.extents[0]);
  for (Index j = 0; j < rows.extents[1]; ++j) {
    for (Index i = 0; i < rows.extents[0]; ++i) column[i] = rows[i][j];
    std::ranges::nth_element(column, column.begin() + std::ssize(column) / 2);
    if (2 * std::ranges::count(column, column[column.size() / 2]) < std::ssize(column)) telling.push_back(j);
  }
  if (!telling.empty()) return telling;
  telling.resize(rows.extents[1]);
  std::iota(telling.begin(), telling.end(), 0);
  return telling;
}

/// The rows less their clusters' means.
RowMatrix residuals(const RowMatrix& rows, const std::vector<Index>& labels) {
  RowMatrix means = RowMatrix::Zero(std::ranges::max(labels) + 1, rows.cols());
  Vector sizes = Vector::Zero(means.rows());
  for (Index i = 0; i < rows.rows(); ++i)
    means.row(labels[i]) += (rows.row(i) - means.row(labels[i])) / ++sizes[labels[i]];
  return rows - means(labels, Eigen::all);
}

Matrix second_moments(const RowMatrix& rows) {
  return rows.transpose() * rows / static_cast<double>(rows.rows());
}

/// How bimodal each standard column is: 1 for a normal one, and for two clusters about their distance over
/// their widths. By Pearson's inequality, kurtosis - skewness^2 - 1 is 0 for two points alone.
Vector bimodality(const RowMatrix& rows) {
  const Eigen::ArrayXd skewness = rows.array().cube().colwise().mean();
  const Eigen::ArrayXd kurtosis = rows.array().square().square().colwise().mean();
  const Eigen::ArrayXd excess = kurtosis - skewness.square() - 1;
  return (excess > 0).select(2 / excess, 1).max(1).min(100).sqrt();
}

struct Clustering {
  Partition clusters;
  /// k-means cuts true clusters up to fill K. Large pieces are left to the merges of training, which can tell
  /// a piece from a cluster that overlaps another. Those too small for a covariance of their own are joined.
  std::vector<Index> pieces;
};

/// The best level of joining k-means' clusters.
Clustering join_pieces(Partition level, const Moments& layout) {
  constexpr Index most_joined =
      128;  // it takes K^3 steps, and a mixture of more is no search for a few clusters
  Clustering best{level, level.labels()};
  std::vector<Index> joined_small = best.pieces;
  bool are_small = true;
  while (level.in_use() > 1 && level.in_use() <= most_joined) {
    are_small &= level.join_nearest() < static_cast<double>(4 * (layout.block() + 1));
    if (are_small) joined_small = level.labels();
    // A cluster for nearly every row has no variance, and would win.
    if (2 * best.clusters.in_use() > std::ssize(best.pieces) || level.score() > best.clusters.score())
      best = {level, joined_small};
  }
  return best;
}

/// Standard units hide clusters that lie along a few columns, the user's hide all but the widest column, and
/// both hide those that lie side by side along a slant. So k-means runs in these and in whitened units.
Start cluster(const RowMatrix& rows, const Survey& survey, const Moments& layout, Index components,
              Index seed, int threads) {
  const Index count = rows.rows();
  const RowMatrix centred = residuals(rows, std::vector<Index>(count));
  const Eigen::ArrayXd deviations = centred.cwiseAbs2().colwise().mean().cwiseSqrt().transpose().array();
  const Eigen::Map<const Eigen::ArrayXd> units(survey.units.scale.data(), layout.columns);
  const Eigen::ArrayXd stretch = (deviations > 1e-6).select(deviations.inverse(), 1);
  const RowMatrix standard = centred * stretch.matrix().asDiagonal();
  const Vector noise =
      Eigen::Map<const Eigen::ArrayXd>(survey.grid_variances.data(), layout.columns) * stretch.square();
  const std::vector<Index> judged = telling_columns(view_of(standard));
  const auto kmeans = [&](const RowMatrix& in_units, const RowMatrix& judged_in, const Vector& its_noise) {
    return Partition(view_of(judged_in), kmeans_labels(view_of(in_units), components, seed, threads),
                     components, judged, its_noise.data());
  };
  const Partition in_standard = kmeans(standard, standard, noise);
  const Partition in_given =
      kmeans(centred * (units / units.maxCoeff()).matrix().asDiagonal(), standard, noise);
  Clustering best =
      join_pieces(in_given.score() > in_standard.score() + 1e-9 ? in_given : in_standard, layout);

  if (!layout.diagonal && std::ssize(judged) == rows.cols() && count > 20 * rows.cols() &&
      rows.cols() <= 128) {
    const Eigensystem axes = eigensystem(second_moments(standard));
    const Matrix whitening = axes.vectors * (axes.values.array().abs() + 1e-10).rsqrt().matrix().asDiagonal();
    const RowMatrix white = standard * whitening;
    const Matrix white_noise = whitening.transpose() * noise.asDiagonal() * whitening;
    const auto with_full_covariance = [&](const Partition& clusters) {
      const Eigensystem within = eigensystem(
          second_moments(residuals(white, clusters.labels())) + white_noise, /*with_vectors=*/false);
      return clusters.score_with((within.values.array() + 1e-6).log().sum());
    };
    Clustering other =
        join_pieces(kmeans(white * bimodality(white).asDiagonal(), white, white_noise.diagonal()), layout);
    if (other.clusters.in_use() > 1 &&
        with_full_covariance(other.clusters) > with_full_covariance(best.clusters) + 0.1)
      best = std::move(other);
  }

  // Its correlations are shrunk, the more the fewer rows there are for each column.
  const RowMatrix gaps = residuals(rows, best.clusters.labels());
  const double freedom = static_cast<double>(std::max<Index>(count - best.clusters.in_use(), 1));
  const double kept = static_cast<double>(count) / static_cast<double>(count + 4 * layout.columns);
  std::vector<double> within(layout.size());
  for (Index row = 0; row < count; ++row)
    layout.for_each_product(
        [&](Index i, Index j, Index place) { within[place] += gaps(row, i) * gaps(row, j); });
  layout.for_each_product(
      [&](Index i, Index j, Index place) { within[place] *= (i == j ? 1 : kept) / freedom; });
  for (Index j = 0; j < layout.columns; ++j) within[layout.place(j, j)] += survey.grid_variances[j];
  return {best.pieces, within, best.clusters.in_use()};
}

}  // namespace

std::vector<Index> kmeans_labels(View<const double, 2> rows, Index clusters, Index seed, int threads) {
  const Index affordable = (Index{1} << 23) / (rows.size() * clusters);
  std::optional<Assignment> best;
  for (Index attempt = 0; attempt < std::clamp<Index>(affordable, 1, 3); ++attempt) {
    Assignment now =
        seed_clusters(rows, clusters, Random(seed, RandomUse::cluster_seeds, attempt, 1), threads);
    for (Index step = 0; step < std::clamp<Index>(5 * affordable, 5, 20); ++step) {
      const std::vector<Index> before = now.labels;
      now = assign_to_means(rows, before, clusters, threads);
      if (now.labels == before) break;
    }
    if (!best || now.cost() < best->cost()) best = std::move(now);
  }
  return best->labels;
}

// Far rows would take all of k-means' centres, so they get a few of their own.
Start find_start(const Survey& survey, const Moments& layout, Index components, Index seed, int threads) {
  const Eigen::Map<const RowMatrix> rows(survey.sample.data(), std::ssize(survey.sample) / layout.columns,
                                         layout.columns);
  const Units fenced{.fences = fences_of(survey.sample, layout.columns, near_fence)};
  std::vector<Index> near;
  std::vector<Index> far;
  for (Index row = 0; row < rows.rows(); ++row)
    (components > 3 && fenced.is_outlier(rows.row(row).data()) ? far : near).push_back(row);
  if (near.size() < far.size()) near.insert(near.end(), far.begin(), far.end());
  far.resize(rows.rows() - near.size());
  const Index reserved = std::min<Index>(std::ssize(far), components / 4);
  Start start = cluster(rows(near, Eigen::all), survey, layout, components - reserved, seed, threads);
  std::vector<Index> labels(rows.rows());
  for (Index k = 0; const Index label : start.labels) labels[near[k++]] = label;
  if (reserved > 0) {
    for (Index k = 0;
         const Index label : kmeans_labels(view_of(rows(far, Eigen::all)), reserved, seed, threads))
      labels[far[k++]] = components - 1 - label;
  }
  return {labels, std::move(start.within), start.clusters + reserved};
}

}  // namespace infogeo::mixtures
