#include "engine/geometry/detail/descent.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace infogeo::geometry {
namespace {

double inner(std::span<const double> a, std::span<const double> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

}  // namespace

Descent::Outcome Descent::observe(std::vector<double> pull, double variance, std::span<const double> back) {
  constexpr double shortest = 1e-3;
  constexpr std::size_t remembered = 5;
  constexpr int patience = 12;
  const bool is_start = ++report_.iterations == 1;
  const double norm = std::sqrt(inner(pull, pull));
  if (is_start && !std::isfinite(norm + variance)) {
    report_.gradient_norm = report_.variance = NAN;
    finished_ = true;
    return Outcome::rejected;
  }

  // A step that rounding has changed by half cannot be improved on.
  const double meant = length_ * pull_norm_;
  const bool at_rounding = !is_start && std::abs(std::sqrt(inner(back, back)) - meant) > meant / 2 &&
                           meant < 0.1 * std::max(1.0, std::sqrt(variance));
  const bool is_best = is_start || norm < report_.gradient_norm;
  const bool is_worse =
      !is_start && !(variance <= std::ranges::max(recent_variances_) * (1 + std::sqrt(epsilon_)));
  const bool rejected = !std::isfinite(norm + variance) || (is_worse && !is_best);
  if (rejected) {
    length_ /= 4;
  } else {
    const double curvature = meant * pull_norm_ + inner(back, pull);
    const double longest = may_lengthen_ && norm > 0 ? std::clamp(0.3 / norm, 1.0, 1 / shortest) : 1;
    if (!is_start)
      length_ = curvature > 0 ? std::clamp(meant * meant / curvature, shortest, longest)
                              : std::min(2 * std::max(length_, 0.5), longest);
    pull_ = std::move(pull);
    pull_norm_ = norm;
    recent_variances_.push_back(variance);
    if (recent_variances_.size() > remembered) recent_variances_.pop_front();
    if (is_best) {
      report_.gradient_norm = norm;
      report_.variance = variance;
      best_iteration_ = report_.iterations;
    }
  }

  // Ill-conditioned points put noise into the gradient, which then stops falling above the tolerance.
  const double spread = std::sqrt(report_.variance);
  const bool at_noise = report_.iterations - best_iteration_ >= patience &&
                        report_.gradient_norm <= std::sqrt(epsilon_) * spread;
  const bool stuck = length_ < shortest * shortest;
  report_.converged =
      report_.gradient_norm <= tolerance_ * spread || at_noise || (at_rounding && length_ >= shortest);
  finished_ = report_.converged || stuck;
  if (rejected) return Outcome::rejected;
  return is_best ? Outcome::best : Outcome::accepted;
}

}  // namespace infogeo::geometry
