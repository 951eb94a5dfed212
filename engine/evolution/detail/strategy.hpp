#pragma once

#include "engine/evolution/detail/population.hpp"
#include "engine/evolution/settings.hpp"
#include "engine/evolution/state.hpp"

namespace infogeo::evolution {

/// A search distribution on the host, in the search's coordinates.
struct Marginals {
  std::vector<double> mean;
  std::vector<double> sigmas;
};

/// A search distribution on the device, and its way of following a ranking.
class Strategy {
 public:
  virtual ~Strategy() = default;

  /// Draws the population, and says where this rank's share lies.
  virtual PlaceCandidates draw(Index generation) = 0;
  /// After the population is ranked. Returns false, with nothing changed, if no step can be taken.
  /// Collective.
  virtual bool update() = 0;

  /// Takes a pass over the state, and alters nothing.
  virtual Marginals marginals() = 0;
  virtual void exchange(const StateExchange& state) = 0;
};

/// `population` must outlive it.
std::unique_ptr<Strategy> open_strategy(const SearchSettings& settings, const Marginals& start,
                                        Population& population, Runtime& runtime);

}  // namespace infogeo::evolution
