#include "engine/policies/detail/natural_step.hpp"

#include <algorithm>

namespace infogeo::policies {
namespace {

double dot(const Vector& a, const Vector& b) { return (a * b).sum(); }

/// Dividing by it takes the rewards' units out of a vector. It is 0 if that is of no use.
double magnitude(const Vector& x) { return std::isfinite(x.sum()) ? std::abs(x).max() : 0; }

}  // namespace

Vector natural_direction(const Vector& gradient, double damping, Index iterations, Batch& batch) {
  const double unit = magnitude(gradient);
  Vector solution(gradient.size());
  if (unit == 0) return solution;
  Vector residual = gradient / unit;
  Vector search = residual;
  double left = dot(residual, residual);
  for (Index k = 0; k < iterations && left > 1e-16; ++k) {
    const Vector image = batch.times_fisher(search) + damping * search;
    const double step = left / dot(search, image);
    if (!std::isfinite(step) || step <= 0) break;
    solution += step * search;
    residual -= step * image;
    const double before = std::exchange(left, dot(residual, residual));
    search = residual + (left / before) * search;
  }
  return unit * solution;
}

double step_within(const TrustRegion& region, const Vector& direction, Vector& parameters, Batch& batch) {
  const double bound = region.divergence;
  const double unit = magnitude(direction);
  if (unit == 0) return 0;
  const Vector way = direction / unit;
  const double curvature = dot(way, batch.times_fisher(way) + region.damping * way);
  double step = std::min(region.longest * unit, std::sqrt(2 * bound / curvature));
  // The quadratic model holds only nearby, so the divergence is measured.
  for (int attempt = 0; attempt < 50; ++attempt) {
    Vector moved = parameters + step * way;
    const double divergence = batch.divergence_to(moved);
    if (divergence <= bound) {
      parameters = std::move(moved);
      return divergence;
    }
    step *= std::isfinite(divergence) ? std::clamp(std::sqrt(bound / divergence), 0.1, 0.95) : 0.1;
  }
  return 0;
}

}  // namespace infogeo::policies
