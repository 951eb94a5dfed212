#include "engine/evolution/detail/watch.hpp"

#include <algorithm>

namespace infogeo::evolution {

Watch::Watch(Index dimension, Index population, bool impatient)
    : population_(population),
      level_limit_(10 + std::min<Index>(30 * dimension / population, 200)),
      idle_limit_(impatient ? 100 + static_cast<Index>(100 * std::pow(dimension, 1.5)) / population
                            : INT64_MAX) {}

Ending Watch::after(const Ranking& ranking) {
  constexpr Index few_generations = 10;
  if (ranking.failures == population_) return ++failing_ >= few_generations ? Ending::failing : Ending::none;
  failing_ = 0;
  ++at_width_;

  const bool is_level = std::abs(ranking.best - level_) <= 1e-14 * std::abs(level_);
  // Values that differ only by their rounding do not show that the search has found anything.
  varied_ = varied_ || ranking.worst - ranking.best > 1e-13 * std::abs(ranking.best) ||
            std::abs(ranking.best - level_) > 1e-13 * std::abs(level_);
  on_level_ = is_level ? on_level_ + 1 : 1;
  if (!is_level) level_ = ranking.best;
  if (!varied_ && on_level_ >= few_generations) return Ending::flat;
  if (on_level_ >= level_limit_) return Ending::converged;

  idle_ = ranking.best < best_ || ranking.median < best_median_ ? 0 : idle_ + 1;
  best_ = std::min(best_, ranking.best);
  best_median_ = std::min(best_median_, ranking.median);
  return idle_ / 2 >= idle_limit_ ? Ending::stagnant : Ending::none;
}

Ending Watch::judge(const Marginals& now, const Coordinates& coordinates, double tolerance) {
  const Marginals& first = coordinates.first();
  bool narrow = true;
  double width = 0;
  for (std::size_t j = 0; j < now.mean.size(); ++j) {
    // Far enough from overflow for the generations until the next look.
    const double limit = std::min(1e30 * std::max(first.sigmas[j], std::abs(first.mean[j])), 1e200);
    if (!(now.sigmas[j] + std::abs(now.mean[j]) < limit)) return Ending::diverged;
    width = std::max(width, now.sigmas[j] / first.sigmas[j]);
    narrow = narrow && now.sigmas[j] <= std::max({tolerance * first.sigmas[j], 4e-16 * std::abs(now.mean[j]),
                                                  1e-150 * first.sigmas[j]});
  }
  if (narrow && coordinates.is_resolved(now, tolerance)) return Ending::converged;
  if (width < width_ / 10 || width > 10 * width_) std::tie(width_, at_width_) = std::pair(width, 0);
  // It creeps along a ridge, improving all the time by next to nothing.
  return width < 1e-4 && at_width_ >= idle_limit_ ? Ending::stagnant : Ending::none;
}

void Watch::exchange(const StateExchange& state) {
  state.keep("level", level_);
  state.keep("search_best", best_);
  state.keep("search_best_median", best_median_);
  state.keep("varied", varied_);
  state.keep("on_level", on_level_);
  state.keep("idle", idle_);
  state.keep("width", width_);
  state.keep("at_width", at_width_);
  state.keep("failing", failing_);
}

}  // namespace infogeo::evolution
