#include "engine/evolution/detail/strategy.hpp"

#include "engine/evolution/detail/exponential_strategy.hpp"
#include "engine/evolution/detail/search_gradient.hpp"
#include "engine/evolution/detail/separable.hpp"

namespace infogeo::evolution {

std::unique_ptr<Strategy> open_strategy(const SearchSettings& settings, const Marginals& start,
                                        Population& population, Runtime& runtime) {
  if (settings.method == "snes")
    return std::make_unique<SeparableStrategy>(settings, start, population, runtime);
  if (settings.method == "search-gradient")
    return std::make_unique<SearchGradient>(settings, start, population, runtime);
  return std::make_unique<ExponentialStrategy>(settings, start, population, runtime);
}

}  // namespace infogeo::evolution
