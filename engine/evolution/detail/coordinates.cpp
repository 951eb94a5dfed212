#include "engine/evolution/detail/coordinates.hpp"

#include <algorithm>
#include <cfloat>

#include "kernels/matrices/planted.hpp"

namespace infogeo::evolution {
namespace {

std::vector<ParameterMap> parameter_maps(const SearchSpace& space) {
  std::vector<ParameterMap> maps;
  const auto is_finite = [](double x) { return std::isfinite(x); };
  if (std::ranges::none_of(space.lower, is_finite) && std::ranges::none_of(space.upper, is_finite) &&
      std::ranges::count(space.is_log, 0) == space.size())
    return maps;
  for (Index j = 0; j < space.size(); ++j) {
    const bool is_log = space.is_log[j] != 0;
    const double lower = is_log ? std::log(std::max(space.lower[j], 0.0)) : space.lower[j];
    const double upper = is_log ? std::log(space.upper[j]) : space.upper[j];
    // The parabola beside a bound must resolve a start that is far nearer to it than sigma.
    const double clearance = std::min(space.start[j] - lower, upper - space.start[j]);
    const double widest = !is_log && clearance > 0 ? 1e18 * clearance : HUGE_VAL;
    maps.push_back({lower, upper, std::min({space.sigma[j] / 2, (upper - lower) / 4, widest}),
                    std::max(space.lower[j], is_log ? DBL_MIN : -DBL_MAX), std::min(space.upper[j], DBL_MAX),
                    is_log});
  }
  return maps;
}

}  // namespace

Coordinates::Coordinates(const SearchSpace& space, Device& device)
    : maps_(parameter_maps(space)), on_device_(device, maps_), first_{space.start, space.sigma} {
  for (std::size_t j = 0; j < maps_.size(); ++j) {
    first_.mean[j] = maps_[j].coordinate(space.start[j]);
    // A wider one would see the box's mirror images as noise.
    first_.sigmas[j] = std::min(space.sigma[j], (maps_[j].upper - maps_[j].lower) / 2);
  }
}

std::vector<double> Coordinates::parameters_at(std::vector<double> point) const {
  for (std::size_t j = 0; j < maps_.size(); ++j) point[j] = maps_[j].parameter(point[j]);
  return point;
}

bool Coordinates::is_resolved(const Marginals& now, double tolerance) const {
  const auto parameter = [this](std::size_t j, double x) {
    return maps_.empty() ? x : maps_[j].parameter(x);
  };
  const double unknown_size = std::min(std::pow(1e3 * tolerance, 2), 1.0);  // a start of 0 shows none
  for (std::size_t j = 0; j < now.mean.size(); ++j) {
    const double start = std::abs(parameter(j, first_.mean[j]));
    const double value = parameter(j, now.mean[j]);
    const double size = std::max(std::abs(value), start > 0 ? std::min(start, 1.0) : unknown_size);
    const double spread = std::abs(parameter(j, now.mean[j] + now.sigmas[j]) - value);
    if (spread > 1e3 * tolerance * size &&
        now.sigmas[j] > std::max(4e-16 * std::abs(now.mean[j]), 1e-150 * first_.sigmas[j]))
      return false;
  }
  return true;
}

std::optional<Marginals> Coordinates::with_idle_widened(Marginals now) const {
  double narrowest = HUGE_VAL;
  for (std::size_t j = 0; j < now.mean.size(); ++j)
    narrowest = std::min(narrowest, now.sigmas[j] / first_.sigmas[j]);
  bool is_wider = false;
  for (std::size_t j = 0; j < now.mean.size(); ++j) {
    const double wide = 1e6 * first_.sigmas[j];
    const bool has_room = maps_.empty() || (!maps_[j].is_log && maps_[j].upper - maps_[j].lower > 4 * wide);
    if (!has_room || now.sigmas[j] < std::max(1e-4, 1e4 * narrowest) * first_.sigmas[j]) continue;
    now.sigmas[j] = std::max(now.sigmas[j], wide);
    is_wider = true;
  }
  return is_wider ? std::optional(now) : std::nullopt;
}

Marginals Coordinates::start_of(Index restart, Index seed) const {
  Marginals start = first_;
  Random random(seed, RandomUse::search_restarts, restart);
  for (std::size_t j = 0; restart > 0 && j < start.mean.size(); ++j) {
    const double width = maps_.empty() ? HUGE_VAL : maps_[j].upper - maps_[j].lower;
    // Bounds that are only a safeguard say nothing of where to look.
    start.mean[j] = width < 100 * start.sigmas[j] ? maps_[j].lower + width * random.uniform()
                                                  : start.mean[j] + start.sigmas[j] * standard_normal(random);
    // A rugged function with no trend is noise to a wide search (Hansen, 2009).
    if (restart % 2 == 1) start.sigmas[j] /= 50;
  }
  return start;
}

}  // namespace infogeo::evolution
