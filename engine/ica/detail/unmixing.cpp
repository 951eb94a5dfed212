#include "engine/ica/detail/unmixing.hpp"

#include <fmt/format.h>

#include <Eigen/Eigenvalues>
#include <Eigen/LU>
#include <numeric>

#include "kernels/core/error.hpp"

namespace infogeo::ica {
namespace {

Matrix times(const Matrix& a, const Matrix& b) { return a * b; }

}  // namespace

Matrix whitening_of(const Signals& signals, std::optional<Index> components, const std::string& name) {
  const Matrix& covariance = signals.covariance();
  const Index n = covariance.rows();
  // Unless the weakest directions are to go, the channels' units must not decide what counts as none.
  Vector scales = Vector::Ones(n);
  for (Index j = 0; j < n && components.value_or(n) >= n; ++j)
    scales[j] = covariance(j, j) > 0 ? 1 / std::sqrt(covariance(j, j)) : 0;
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> axes(
      Eigen::MatrixXd(scales.asDiagonal() * covariance * scales.asDiagonal()));
  const Vector& variances = axes.eigenvalues();
  const Vector noise = axes.eigenvectors().cwiseAbs2().transpose() *
                       scales.cwiseAbs2().cwiseProduct(signals.noise_variances());
  Index rank = 0;
  while (rank < n && variances[n - 1 - rank] > std::max(1e-11 * variances[n - 1], 4 * noise[n - 1 - rank]))
    ++rank;
  if (rank == 0) throw InputError(fmt::format("no channel of {} varies", name));
  const Index kept = components.value_or(rank);
  if (kept > rank)
    throw InputError(fmt::format("the channels of {} vary in {} directions, too few for {} {}", name, rank,
                                 key("components"), kept));
  return variances.tail(kept).cwiseSqrt().cwiseInverse().asDiagonal() *
         axes.eigenvectors().rightCols(kept).transpose() * scales.asDiagonal();
}

Unmixing::Unmixing(Signals& signals, Matrix whitening, Matrix weights)
    : signals_(signals), whitening_(std::move(whitening)) {
  SourceMeans means = signals_.measure(times(weights, whitening_));
  adopt(std::move(weights), std::move(means));
}

void Unmixing::adopt(Matrix weights, SourceMeans means) {
  weights_ = std::move(weights);
  means_ = std::move(means);
  gradient_ = times(weights_, weights_.transpose());  // the sources' covariance, so far
  tails_.resize(weights_.rows());
  for (Index i = 0; i < tails_.size(); ++i) {
    tails_[i] = (1 - means_.tanh_squared[i]) * gradient_(i, i) >= means_.tanh_by_source(i, i) ? 1 : -1;
    gradient_.row(i) += tails_[i] * means_.tanh_by_source.row(i);
    gradient_(i, i) -= 1;
  }
}

double Unmixing::loss_of(const Matrix& weights, const SourceMeans& means) const {
  const double log_volume = weights.partialPivLu().matrixLU().diagonal().cwiseAbs().array().log().sum();
  return weights.squaredNorm() / 2 + tails_.dot(means.log_cosh) - log_volume;
}

// In the coordinates E of (I + E) W, the Fisher matrix of independent sources couples only E_ij with E_ji
// (Amari, Chen and Cichocki, 1997). Two Gaussian sources make their block singular, so its eigenvalues have a
// floor.
Matrix Unmixing::natural_gradient() const {
  constexpr double least_eigenvalue = 0.01;
  const Index k = weights_.rows();
  const Vector variances = weights_.rowwise().squaredNorm();
  const auto information = [&](Index i, Index j) {
    return (1 + tails_[i] * (1 - means_.tanh_squared[i])) * variances[j];
  };
  Matrix natural(k, k);
  for (Index i = 0; i < k; ++i) {
    for (Index j = 0; j < k; ++j) {
      const double a = information(i, j);
      const double b = information(j, i);
      const double lift = std::max(least_eigenvalue - (a + b - std::sqrt((a - b) * (a - b) + 4)) / 2, 0.0);
      natural(i, j) = ((b + lift) * gradient_(i, j) - gradient_(j, i)) / ((a + lift) * (b + lift) - 1);
    }
    natural(i, i) = gradient_(i, i) / (1 + std::max(information(i, i), variances[i]));
  }
  return natural;
}

bool Unmixing::improve() {
  const Matrix natural = natural_gradient();
  const Matrix change = times(natural, weights_);
  const double before = loss();
  double step = std::min(1.0, 0.5 / natural.cwiseAbs().maxCoeff());
  for (int attempt = 0; attempt < 20; ++attempt, step /= 2) {
    Matrix moved = weights_ - step * change;
    SourceMeans means = signals_.measure(times(moved, whitening_));
    if (loss_of(moved, means) < before) {
      adopt(std::move(moved), std::move(means));
      return true;
    }
  }
  return false;
}

Unmixing::Published Unmixing::publish() const {
  const Matrix unit = weights_.rowwise().normalized();
  const Matrix unmixing = times(unit, whitening_);
  // The covariance takes the whitening to its right inverse, within the signals' span.
  const Matrix mixing = times(times(signals_.covariance(), whitening_.transpose()), unit.inverse());
  const Vector powers = mixing.colwise().squaredNorm();
  std::vector<Index> order(powers.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](Index i) { return std::pair(-powers[i], i); });
  Published published{unmixing, mixing};
  for (Index i = 0; i < powers.size(); ++i) {
    const Vector column = mixing.col(order[i]);
    const double sign = column.maxCoeff() >= -column.minCoeff() ? 1 : -1;
    published.unmixing.row(i) = sign * unmixing.row(order[i]);
    published.mixing.col(i) = sign * column;
  }
  return published;
}

}  // namespace infogeo::ica
