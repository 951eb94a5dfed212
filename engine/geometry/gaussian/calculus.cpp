#include "engine/geometry/gaussian/calculus.hpp"

#include <numbers>

namespace infogeo::geometry {

double gaussian_inner(const Operand& point, const Operand& first, const Operand& second) {
  const Matrix whitener = inverse_of_lower(cholesky(checked_gaussian(point).covariance));
  const auto standard = [&](const Operand& operand) {
    const Gaussian vector = checked_gaussian_vector(operand);
    return joined(times(whitener, vector.mean),
                  flat(congruent(whitener, vector.covariance)) / std::numbers::sqrt2);
  };
  const Vector u = standard(first);
  return u.dot(standard(second));
}

// Only the symmetric part of the partial derivatives acts on a change of the covariance.
Gaussian gaussian_gradient(const Operand& point, const Operand& partials) {
  const Matrix covariance = checked_gaussian(point).covariance;
  const Gaussian partial = Gaussian::from(partials.finite());
  return {times(covariance, partial.mean), 2 * congruent(covariance, partial.covariance)};
}

Vector gaussian_derivative(const Operand& point, const Operand& velocity, const Operand& field,
                           const Operand& rate) {
  const Matrix concentration = inverse_of_positive(checked_gaussian(point).covariance);
  const Gaussian u = checked_gaussian_vector(velocity);
  const Gaussian v = checked_gaussian_vector(field);
  return checked_gaussian_vector(rate).stored() +
         (exponential_symbols(concentration, u, v).stored() + mixture_symbols(u, v).stored()) / 2;
}

Matrix CentredGaussians::covariance_of(const Operand& point) const {
  return as_concentrations_ ? inverse_of_positive(checked_positive(point)) : checked_positive(point);
}

Matrix CentredGaussians::concentration_of(const Operand& point) const {
  return as_concentrations_ ? checked_positive(point) : inverse_of_positive(checked_positive(point));
}

Matrix CentredGaussians::to_chart(const Operand& base, const Operand& point) const {
  const Matrix at_base = concentration_of(base);
  return at_base - concentration_of(point);
}

Matrix CentredGaussians::from_chart(const Operand& base, const Operand& vector) const {
  const Matrix at_base = concentration_of(base);
  const Matrix concentration = at_base - checked_symmetric(vector);
  const Matrix covariance = inverse_of_positive(concentration);
  if (!covariance.allFinite())
    no_result("lies outside the chart: the base's concentration less the vector is not positive definite");
  return as_concentrations_ ? concentration : covariance;
}

Matrix CentredGaussians::transport(const Operand& from, const Operand& to, const Operand& vector,
                                   FlatConnection connection) const {
  const Matrix covariance = covariance_of(from);
  const Matrix stretch = times(concentration_of(to), covariance);
  const Matrix v = checked_symmetric(vector);
  return connection == FlatConnection::mixture ? congruent(stretch, v) : v;
}

double CentredGaussians::score(const Operand& base, const Operand& vector, const Operand& sample) const {
  const Matrix covariance = covariance_of(base);
  const Matrix v = checked_symmetric(vector);
  const Vector& x = sample.finite();
  return (x.dot(times(v, x).col(0)) - v.cwiseProduct(covariance).sum()) / 2;
}

}  // namespace infogeo::geometry
