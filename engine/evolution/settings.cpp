#include "engine/evolution/settings.hpp"

#include <fmt/format.h>

#include <cmath>

#include "kernels/core/error.hpp"

namespace infogeo::evolution {

void SearchSettings::declare(SettingList& list) {
  list.choice(
      "method", method, {"path-xnes", "xnes", "snes", "cauchy", "student", "search-gradient"},
      "path-xnes is xNES with evolution paths; snes learns no correlations, and suits large dimensions");
  list.integer("population", population, {2, 1 << 24}, "Candidates in a generation").by_default("4 + 3 ln d");
  list.real("mean-rate", mean_rate, {0, 1}, "Learning rate of the mean").by_default("the method's");
  list.real("scale-rate", scale_rate, {0, 1}, "Learning rate of the step size").by_default("the method's");
  list.real("shape-rate", shape_rate, {1e-9, 1}, "Learning rate of the correlations")
      .by_default("the method's");
  list.flag("adaptation-sampling", adaptation_sampling,
            "xnes: raise the scale's rate while that would have ranked better");
  list.integer("restarts", restarts, {0, 1000},
               "How often to begin anew, with twice the population, when a search ends");
  list.flag("maximize", maximize, "Seek the greatest value");
  list.real("target", target, {-1e308, 1e308}, "Stop at a value this good").by_default("none");
  list.real("tolerance", tolerance, {0, 1},
            "A search has converged when every standard deviation is this fraction of its first");
  list.integer("max-evaluations", max_evaluations, {1, Index{1} << 53},
               "Begin no generation that would go beyond this")
      .by_default("100000 d, or 1000 generations if that is more")
      .budget();
}

void SearchSettings::complete(Index dimension) {
  SettingList list;
  declare(list);
  list.adopt(list.recorded());  // a program's values get the checks of the flags

  const auto refuse_if = [&](bool given, const char* flag) {
    if (given) throw InputError(fmt::format("{} does not go with {}", key(flag), key("method", method)));
  };
  refuse_if(adaptation_sampling && method != "xnes", "adaptation-sampling");
  refuse_if(scale_rate && (method == "path-xnes" || method == "search-gradient"), "scale-rate");
  refuse_if(shape_rate && (method == "path-xnes" || method == "snes"), "shape-rate");
  constexpr Index largest_full = 20000;
  if (method != "snes" && dimension > largest_full)
    throw InputError(fmt::format("{} keeps a d x d matrix, so d may be at most {}, not {}\nUse {}.",
                                 key("method", method), largest_full, dimension, key("method", "snes")));

  if (!population) population = 4 + static_cast<Index>(3 * std::log(dimension));
  if (!max_evaluations) max_evaluations = std::max(100'000 * dimension, 1000 * *population);
  if (*max_evaluations < *population)
    throw InputError(fmt::format("{} {} is less than one generation of {}", key("max-evaluations"),
                                 *max_evaluations, *population));
}

}  // namespace infogeo::evolution
