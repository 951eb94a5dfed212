#include "engine/geometry/families/family.hpp"

#include "engine/geometry/simplex/point.hpp"

namespace infogeo::geometry {

Family::KlTerms Family::kl_terms(const Vector& point) const {
  return {joined(natural(point), lone(cumulant(point))), joined(expectation(point), lone(-1))};
}

double Family::dual_potential(const Vector& point) const {
  const KlTerms terms = kl_terms(point);
  return expectation_of(terms.values, terms.weights);
}

double Family::kl(const Vector& p, const Vector& q) const {
  const KlTerms terms = kl_terms(p);
  return expectation_of(terms.values - kl_terms(q).values, terms.weights);
}

Vector Family::exponential_between(const Vector& p, const Vector& q, double time) const {
  return from_natural((1 - time) * natural(p) + time * natural(q));
}

Vector Family::mixture_between(const Vector& p, const Vector& q, double time) const {
  return from_expectation((1 - time) * expectation(p) + time * expectation(q));
}

}  // namespace infogeo::geometry
