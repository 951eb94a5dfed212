#include <fmt/ranges.h>

#include "engine/geometry/families/families.hpp"
#include "engine/geometry/gaussian/point.hpp"
#include "engine/io/errors.hpp"

namespace infogeo::geometry {
namespace {

std::unique_ptr<Family> make_family(const FamilyOptions& options, Index size) {
  switch (options.kind) {
    case FamilyKind::bernoulli:
      return make_bernoulli();
    case FamilyKind::categorical:
      return make_categorical(size, options.rules);
    case FamilyKind::poisson:
      return make_poisson();
    case FamilyKind::gamma:
      return make_gamma();
    case FamilyKind::beta:
      return make_beta();
    case FamilyKind::dirichlet:
      return make_dirichlet(size, options.rules);
    case FamilyKind::normal:
      return make_normal();
    case FamilyKind::multivariate_normal:
      break;
  }
  return make_multivariate_normal(size);
}

/// The number of categories, or of a sample's dimensions, that parameters of this shape stand for.
Index family_size(const FamilyOptions& options, const ArrayReader& parameters) {
  const bool is_source = options.coordinates == CoordinateSystem::source;
  const Index count = parameters.item_size();
  if (options.kind == FamilyKind::categorical && !is_source) return count + 1;
  if (options.kind != FamilyKind::multivariate_normal) return count;
  return is_source ? gaussian_order(parameters)
                   : std::llround((std::sqrt(9.0 + 8.0 * static_cast<double>(count)) - 3) / 2);
}

}  // namespace

FamilyCoordinates::FamilyCoordinates(const FamilyOptions& options, Index size, const std::string& name)
    : kind_(options.kind), system_(options.coordinates) {
  constexpr Index most_parameters = 4096;
  const bool is_on_simplex = kind_ == FamilyKind::categorical || kind_ == FamilyKind::dirichlet;
  if (is_on_simplex && size < 2)
    throw input_error("{} has one category, and the {} family needs 2 or more", name, kind_);
  const Index parameters =
      kind_ == FamilyKind::multivariate_normal && size <= most_parameters ? size * (size + 3) / 2 : size;
  if (parameters > most_parameters)
    throw input_error(
        "{} needs more than {} parameters, which is the most for a family\n'manifold' takes larger Gaussians "
        "and simplices.",
        name, most_parameters);
  family_ = make_family(options, size);
}

FamilyCoordinates::FamilyCoordinates(const FamilyOptions& options, const ArrayReader& parameters)
    : FamilyCoordinates(options, family_size(options, parameters), parameters.name()) {
  if (shape() != parameters.item_shape())
    throw input_error("the items of {} have the shape ({}), but the {} parameters of the {} family have ({})",
                      parameters.name(), fmt::join(parameters.item_shape(), ", "), system_, kind_,
                      fmt::join(shape(), ", "));
}

FamilyCoordinates FamilyCoordinates::in(CoordinateSystem system) const {
  FamilyCoordinates other = *this;
  other.system_ = system;
  return other;
}

Vector FamilyCoordinates::read(const Operand& parameters) const {
  if (system_ == CoordinateSystem::source) return family_->checked(parameters);
  if (system_ == CoordinateSystem::expectation || parameters.values.hasNaN()) parameters.finite();
  Vector point = system_ == CoordinateSystem::natural ? family_->from_natural(parameters.values)
                                                      : family_->from_expectation(parameters.values);
  if (!point.allFinite())
    parameters.refuse(Status::not_positive,
                      fmt::format("lies outside the domain of the family's {} parameters", system_));
  return point;
}

Vector FamilyCoordinates::read_inside(const Operand& parameters) const {
  Vector point = read(parameters);
  if (!family_->is_inside(point))
    parameters.refuse(Status::not_positive,
                      "lies on the family's boundary, where a probability or a rate is 0 and the Fisher "
                      "metric is infinite");
  return point;
}

Vector FamilyCoordinates::write(const Vector& point) const {
  if (system_ == CoordinateSystem::source) return family_->stored(point);
  return system_ == CoordinateSystem::natural ? family_->natural(point) : family_->expectation(point);
}

// With J the derivative of theta, that of eta is J^-T g.
Matrix FamilyCoordinates::frame(const Vector& point) const {
  Matrix identity = Matrix::Identity(family_->dimension(), family_->dimension());
  if (system_ == CoordinateSystem::source) return identity;
  const Matrix jacobian = family_->natural_jacobian(point);
  if (system_ == CoordinateSystem::natural) return least_squares(jacobian, identity);
  return times(inverse_of_positive(family_->metric(point)), jacobian.transpose());
}

Matrix FamilyCoordinates::coframe(const Vector& point) const {
  if (system_ == CoordinateSystem::source) return frame(point);
  const Matrix jacobian = family_->natural_jacobian(point);
  return system_ == CoordinateSystem::natural ? jacobian
                                              : least_squares(jacobian.transpose(), family_->metric(point));
}

// Natural coordinates are affine for alpha = 1 and expectations for -1, so there only the difference remains.
Vector FamilyCoordinates::connection(const Vector& point, double alpha) const {
  const Index n = family_->dimension();
  const Matrix basis = frame(point);
  Matrix raised(n * n, n);
  for (Index i = 0; i < n; ++i) {
    for (Index j = 0; j <= i; ++j) {
      Vector symbols = family_->symbols(point, alpha, basis.col(i), basis.col(j));
      if (system_ != CoordinateSystem::source)
        symbols -= family_->symbols(point, system_ == CoordinateSystem::natural ? 1 : -1, basis.col(i),
                                    basis.col(j));
      raised.row(i * n + j) = raised.row(j * n + i) = symbols;
    }
  }
  return flat(times(raised, times(family_->metric(point), basis)));
}

Vector FamilyCoordinates::geodesic(const Operand& from, const Operand& to, double alpha, double time) const {
  const Vector p = is_flat_connection(alpha) ? read(from) : read_inside(from);
  const Vector q = is_flat_connection(alpha) ? read(to) : read_inside(to);
  const Vector point = [&] {
    if (time == 0 || time == 1) return Vector(time == 0 ? p : q);
    if (alpha == 1) return family_->exponential_between(p, q, time);
    if (alpha == -1) return family_->mixture_between(p, q, time);
    return geodesic_point(*family_, alpha, p, q, time);
  }();
  if (!point.allFinite())
    no_result("was not found: the geodesic leaves the family, or the search for it did not converge");
  return write(point);
}

}  // namespace infogeo::geometry
