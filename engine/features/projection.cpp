// Gradient ascent on the Stiefel manifold (Liu, Srivastava and Gallivan, 2004), for the soft
// nearest-neighbour score of Goldberger and others (2004).

#include <algorithm>
#include <map>

#include "engine/data/whole_array.hpp"
#include "engine/features/features.hpp"
#include "engine/io/errors.hpp"
#include "engine/maths/decompositions.hpp"
#include "engine/runtime/progress.hpp"
#include "kernels/core/parallel.hpp"

namespace infogeo::features {
namespace {

/// Each item picks a neighbour with odds that fall as exp(-distance^2 / width). The score is the mean chance
/// that it picks its own class.
class NeighbourScore {
 public:
  NeighbourScore(const Matrix& rows, const std::vector<std::int32_t>& classes, int threads)
      : rows_(rows),
        classes_(Eigen::ArrayXi::Map(classes.data(), rows.rows())),
        threads_(threads),
        pulls_(rows.rows(), rows.rows()) {}

  /// Makes the width the mean squared distance to the fifth neighbour.
  void set_width(const Matrix& directions) {
    Vector reach(rows_.rows());
    for_each_item(directions, [&](Index i, Eigen::ArrayXd& squares) {
      const auto fifth = squares.begin() + std::min<Index>(4, squares.size() - 2);
      std::nth_element(squares.begin(), fifth, squares.end());
      reach[i] = *fifth;
    });
    width_ = std::max(reach.mean(), 1e-6 * projected_.cwiseAbs2().mean());
  }

  double accuracy(const Matrix& directions) {
    Vector hits(rows_.rows());
    for_each_item(directions, [&](Index i, const Eigen::ArrayXd& squares) {
      Index nearest = 0;
      squares.minCoeff(&nearest);
      hits[i] = classes_[nearest] == classes_[i] ? 1 : 0;
    });
    return hits.mean();
  }

  double value(const Matrix& directions) {
    Vector chances(rows_.rows());
    for_each_item(directions, [&](Index i, const Eigen::ArrayXd& squares) {
      Eigen::ArrayXd odds = ((squares.minCoeff() - squares) / width_).max(-100).exp();
      odds /= odds.sum();
      const Eigen::ArrayXd same = (classes_ == classes_[i]).cast<double>();
      chances[i] = (odds * same).sum();
      pulls_.col(i) = odds * (chances[i] - same);
    });
    return chances.mean();
  }

  /// The gradient at the directions that `value` was last called with.
  Matrix gradient() const {
    const Vector degrees = pulls_.rowwise().sum();  // each column sums to 0
    const Matrix forces = degrees.asDiagonal() * projected_ - times(pulls_, projected_) -
                          times(projected_.transpose(), pulls_).transpose();
    return 2 / width_ / static_cast<double>(rows_.rows()) * times(forces.transpose(), rows_).transpose();
  }

 private:
  /// Calls `use` with each item and its squared distances to all items. Its distance to itself is infinite.
  void for_each_item(const Matrix& directions, const std::function<void(Index, Eigen::ArrayXd&)>& use) {
    projected_ = times(rows_, directions);
    parallel_for(threads_, rows_.rows(), 32, [&](Index first, Index last, int /*thread*/) {
      Eigen::ArrayXd squares(rows_.rows());
      for (Index i = first; i < last; ++i) {
        squares.setZero();
        for (Index j = 0; j < projected_.cols(); ++j)
          squares += (projected_.col(j).array() - projected_(i, j)).square();
        squares[i] = INFINITY;
        use(i, squares);
      }
    });
  }

  const Matrix& rows_;
  Eigen::ArrayXi classes_;
  int threads_;
  double width_ = 1;
  Matrix projected_;
  Matrix pulls_;
};

/// Fisher's discriminants, with a shrunken scatter within classes; principal axes fill up.
Matrix linear_discriminants(const Matrix& rows, const std::vector<std::int32_t>& classes, Index dimension) {
  Matrix sums = Matrix::Zero(std::ranges::max(classes) + 1, rows.cols());
  Vector counts = Vector::Zero(sums.rows());
  for (Index i = 0; i < rows.rows(); ++i) {
    sums.row(classes[i]) += rows.row(i);
    ++counts[classes[i]];
  }
  const Matrix between = counts.cwiseMax(1).cwiseSqrt().cwiseInverse().asDiagonal() * sums;
  Matrix within = gram_of(rows) - gram_of(between);
  within.diagonal().array() += 0.1 * rows.squaredNorm() / static_cast<double>(rows.cols());
  const Matrix whiten = inverse_of_lower(cholesky(within)).transpose();
  const SingularSystem spread = singular_system(times(between, whiten));
  const Index found = std::min(spread.rank(1e-6), dimension);
  Matrix start(rows.cols(), dimension);
  start.leftCols(found) = times(whiten, spread.right.leftCols(found));
  start.rightCols(dimension - found) = Matrix::Identity(rows.cols(), dimension - found);
  return extended_basis(start, dimension);
}

/// Where the classes' second moments differ most (Cook and Weisberg, 1991), which finds classes with one
/// mean.
Matrix variance_discriminants(const Matrix& rows, const std::vector<std::int32_t>& classes, Index dimension) {
  const Eigen::ArrayXd squares = rows.colwise().squaredNorm().transpose();
  const Vector whiten = (squares + 0.1 * squares.mean()).rsqrt();
  const Matrix white = rows * whiten.asDiagonal();
  std::map<std::int32_t, std::vector<Index>> members;
  for (Index i = 0; i < rows.rows(); ++i) members[classes[i]].push_back(i);
  Matrix spread(rows.rows(), rows.cols());
  for (const auto& [code, places] : members) {
    const Matrix own = white(places, Eigen::all);
    spread(places, Eigen::all) = times(gram_of(own.transpose()), own) * rows.rows() / own.rows();
  }
  Matrix differences = symmetrised(times(white.transpose(), spread));
  differences.diagonal() -= white.colwise().squaredNorm().cwiseAbs2().transpose();
  return extended_basis(whiten.asDiagonal() * eigensystem(differences).vectors.rightCols(dimension),
                        dimension);
}

Matrix ascend(Matrix directions, NeighbourScore& score, Index iterations, const std::function<void()>& tick) {
  score.set_width(directions);
  double value = score.value(directions);
  double step = 0.1;
  for (Index iteration = 0; iteration < iterations; ++iteration) {
    const Matrix gradient = score.gradient();
    const Matrix tangent = gradient - times(directions, symmetrised(times(directions.transpose(), gradient)));
    const double slope = tangent.norm();
    if (!(slope > 1e-8)) break;
    for (;; step /= 2) {
      if (step < 1e-5) return directions;
      const Matrix trial = singular_system(directions + step / slope * tangent).polar();
      const double reached = score.value(trial);
      if (reached < value + 0.1 * step * slope) continue;
      std::tie(directions, value) = std::pair(trial, reached);
      break;
    }
    step = std::min(1.5 * step, 1.0);
    tick();
  }
  return directions;
}

}  // namespace

LearnedProjection learn_projection(const Matrix& rows, const std::vector<std::int32_t>& classes,
                                   const ProjectionOptions& options, double epsilon, const std::string& name,
                                   Runtime& runtime) {
  const Index dimension = options.dimension;
  const SingularSystem axes = principal_axes(centred(rows), epsilon);
  if (axes.values.size() < dimension)
    throw input_error("the items of {} vary in {} directions, too few for {} {}", name, axes.values.size(),
                      key("dimension"), dimension);
  // The search works on the principal axes, the largest first.
  const Matrix scores = axes.left * (axes.values / axes.values[0]).asDiagonal();
  NeighbourScore score(scores, classes, runtime.threads());
  const Matrix principal = Matrix::Identity(scores.cols(), dimension);
  const double pca_accuracy = score.accuracy(principal);
  double best_accuracy = pca_accuracy;
  Matrix best = principal;
  Progress progress(runtime, "learning", "iterations", 3 * options.iterations);
  Index done = 0;
  for (const Matrix& start : {principal, linear_discriminants(scores, classes, dimension),
                              variance_discriminants(scores, classes, dimension)}) {
    const Matrix found = ascend(start, score, options.iterations, [&] { progress.update(++done); });
    if (const double accuracy = score.accuracy(found); accuracy >= best_accuracy)
      std::tie(best, best_accuracy) = std::pair(found, accuracy);
  }
  return {times(axes.right, best), best_accuracy, pca_accuracy};
}

}  // namespace infogeo::features
