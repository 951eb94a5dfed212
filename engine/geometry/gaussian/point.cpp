#include "engine/geometry/gaussian/point.hpp"

#include "engine/geometry/spd/diagnosis.hpp"
#include "engine/io/errors.hpp"
#include "kernels/matrices/symmetric_operations.hpp"

namespace infogeo::geometry {
namespace {

constexpr Index largest_gaussian = 1024;

[[noreturn]] void refuse_matrix(const Operand& matrix, Status status) {
  throw ItemFault(matrix.place, status, [matrix, status] {
    return explain_matrix(std::span(matrix.values.data(), matrix.values.size()), status, matrix.epsilon,
                          std::nullopt);
  });
}

Gaussian checked_parts(const Operand& item, Matrix (*check)(const Operand&)) {
  const Gaussian parts = Gaussian::from(item.finite());
  return {parts.mean, check({flat(parts.covariance), item.place, item.epsilon})};
}

}  // namespace

Gaussian Gaussian::from(const Vector& stored) {
  const auto d = static_cast<Index>(std::sqrt(stored.size()));
  const Matrix both = unflat(stored, d);
  return {both.col(d), both.leftCols(d)};
}

Vector Gaussian::stored() const {
  Matrix both(mean.size(), mean.size() + 1);
  both << covariance, mean;
  return flat(both);
}

int gaussian_order(const ArrayReader& points) {
  const Shape& shape = points.item_shape();
  if (shape[1] != shape[0] + 1)
    throw input_error(
        "the items of {} have the shape ({}, {}), but a Gaussian is (d, d + 1): its covariance, then its "
        "mean as the last column\n'gaussian pack' puts covariances and means together.",
        points.name(), shape[0], shape[1]);
  if (shape[0] > largest_gaussian)
    throw input_error("{} has Gaussians of {} dimensions, and they may have 1 to {}", points.name(), shape[0],
                      largest_gaussian);
  return static_cast<int>(shape[0]);
}

Matrix checked_symmetric(const Operand& matrix) {
  const auto n = static_cast<int>(std::lround(std::sqrt(matrix.values.size())));
  Status status{};
  CheckSymmetric<double>{{{matrix.values.data(), 0}, 1, n, matrix.epsilon, &status}}(0, 0);
  if (status != Status::fine) refuse_matrix(matrix, status);
  return symmetrised(unflat(matrix.values, n));
}

Matrix checked_positive(const Operand& matrix) {
  Matrix a = checked_symmetric(matrix);
  const double trace = a.diagonal().dot(inverse_of_positive(a).diagonal());
  if (!(trace * rank_tolerance(static_cast<int>(a.rows()), matrix.epsilon) < 1))
    refuse_matrix(matrix, Status::not_positive);
  return a;
}

Gaussian checked_gaussian(const Operand& point) { return checked_parts(point, checked_positive); }
Gaussian checked_gaussian_vector(const Operand& vector) { return checked_parts(vector, checked_symmetric); }

std::string explain_gaussian(std::span<const double> item, Status status, double epsilon,
                             std::optional<Regularisation> regularisation) {
  const Gaussian point = Gaussian::from(Vector::Map(item.data(), std::ssize(item)));
  const Vector covariance = flat(point.covariance);
  const bool blames_mean =
      !point.mean.allFinite() || (status == Status::not_finite && covariance.allFinite() &&
                                  point.mean.cwiseAbs().maxCoeff() > covariance.cwiseAbs().maxCoeff());
  if (blames_mean) return "has a mean that is not finite";
  return "has a covariance that " +
         explain_matrix(std::span(covariance.data(), covariance.size()), status, epsilon, regularisation);
}

Gaussian exponential_symbols(const Matrix& concentration, const Gaussian& u, const Gaussian& v) {
  const Matrix left = times(u.covariance, concentration);
  return {-times(left, v.mean) - times(v.covariance, times(concentration, u.mean)),
          -2 * symmetrised(times(left, v.covariance))};
}

Gaussian mixture_symbols(const Gaussian& u, const Gaussian& v) {
  return {Vector::Zero(u.mean.size()), 2 * symmetrised(times(u.mean, v.mean.transpose()))};
}

}  // namespace infogeo::geometry
