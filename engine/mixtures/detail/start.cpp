#include "engine/mixtures/detail/start.hpp"

#include <Eigen/Eigenvalues>
#include <numeric>

#include "engine/mixtures/detail/kmeans.hpp"
#include "engine/mixtures/detail/partition.hpp"

namespace infogeo::mixtures {
namespace {

using Sample = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using Axes = Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd>;

View<const double, 2> view_of(const Sample& rows) { return {rows.data(), {rows.rows(), rows.cols()}}; }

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
Sample residuals(const Sample& rows, const std::vector<Index>& labels) {
  Sample means = Sample::Zero(std::ranges::max(labels) + 1, rows.cols());
  Eigen::VectorXd sizes = Eigen::VectorXd::Zero(means.rows());
  for (Index i = 0; i < rows.rows(); ++i)
    means.row(labels[i]) += (rows.row(i) - means.row(labels[i])) / ++sizes[labels[i]];
  return rows - means(labels, Eigen::all);
}

Eigen::MatrixXd second_moments(const Sample& rows) {
  return rows.transpose() * rows / static_cast<double>(rows.rows());
}

/// Of standard columns: 1 for a normal one, and for two clusters about their distance over their widths. By
/// Pearson's inequality, kurtosis - skewness^2 - 1 is 0 for two points alone.
Eigen::VectorXd bimodality(const Sample& rows) {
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
Start cluster(const Sample& rows, const Survey& survey, const Moments& layout, Index components, Index seed,
              int threads) {
  const Index count = rows.rows();
  const Sample centred = residuals(rows, std::vector<Index>(count));
  const Eigen::ArrayXd deviations = centred.cwiseAbs2().colwise().mean().cwiseSqrt().transpose().array();
  const Eigen::Map<const Eigen::ArrayXd> units(survey.units.scale.data(), layout.columns);
  const Eigen::ArrayXd stretch = (deviations > 1e-6).select(deviations.inverse(), 1);
  const Sample standard = centred * stretch.matrix().asDiagonal();
  const Eigen::VectorXd noise =
      Eigen::Map<const Eigen::ArrayXd>(survey.grid_variances.data(), layout.columns) * stretch.square();
  const std::vector<Index> judged = telling_columns(view_of(standard));
  const auto kmeans = [&](const Sample& in_units, const Sample& judged_in, const Eigen::VectorXd& its_noise) {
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
    const Axes axes(second_moments(standard));
    const Eigen::MatrixXd whitening =
        axes.eigenvectors() * (axes.eigenvalues().array().abs() + 1e-10).rsqrt().matrix().asDiagonal();
    const Sample white = standard * whitening;
    const Eigen::MatrixXd white_noise = whitening.transpose() * noise.asDiagonal() * whitening;
    const auto with_full_covariance = [&](const Partition& clusters) {
      const Axes within(second_moments(residuals(white, clusters.labels())) + white_noise,
                        Eigen::EigenvaluesOnly);
      return clusters.score_with((within.eigenvalues().array() + 1e-6).log().sum());
    };
    Clustering other =
        join_pieces(kmeans(white * bimodality(white).asDiagonal(), white, white_noise.diagonal()), layout);
    if (other.clusters.in_use() > 1 &&
        with_full_covariance(other.clusters) > with_full_covariance(best.clusters) + 0.1)
      best = std::move(other);
  }

  // Its correlations are shrunk, the more the fewer rows there are for each column.
  const Sample gaps = residuals(rows, best.clusters.labels());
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

// Far rows would take all of k-means' centres, so they get a few of their own.
Start find_start(const Survey& survey, const Moments& layout, Index components, Index seed, int threads) {
  const Eigen::Map<const Sample> rows(survey.sample.data(), std::ssize(survey.sample) / layout.columns,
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
