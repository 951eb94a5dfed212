#include "engine/geometry/families/family.hpp"

#include <algorithm>
#include <boost/math/quadrature/gauss_kronrod.hpp>
#include <numeric>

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

double integrate_pair(const LineDensity& p, const LineDensity& q,
                      const std::function<double(double, double)>& f) {
  std::vector<double> edges = {p.centre, q.centre};
  for (const LineDensity* density : {&p, &q}) {
    // A wide density on the scale of logarithms still falls off within a unit on one side.
    for (int doubling = 0; std::ldexp(1, doubling) <= 128 * std::max(density->width, 1.0); ++doubling) {
      const double reach = std::ldexp(std::min(density->width, 1.0), doubling);
      edges.insert(edges.end(), {density->centre - reach, density->centre + reach});
    }
  }
  std::ranges::sort(edges);
  const auto is_above = [&](double y) { return p.logarithm(y) > q.logarithm(y); };
  const auto piece = [&](double from, double to) {
    const auto integrand = [&](double t) {
      return f(p.logarithm(std::lerp(from, to, t)), q.logarithm(std::lerp(from, to, t)));
    };
    return (to - from) *
           boost::math::quadrature::gauss_kronrod<double, 31>::integrate(integrand, 0, 1, 5, 1e-10);
  };
  double sum = 0;
  for (std::size_t k = 1; k < edges.size(); ++k) {
    double low = edges[k - 1];
    double high = edges[k];
    const bool crosses = is_above(low) != is_above(high);
    for (int halving = 0; crosses && halving < 50; ++halving) {
      const double middle = std::midpoint(low, high);
      (is_above(middle) == is_above(low) ? low : high) = middle;
    }
    sum += crosses ? piece(edges[k - 1], low) + piece(low, edges[k]) : piece(low, high);
  }
  return sum;
}

}  // namespace infogeo::geometry
