#pragma once

#include <cmath>

#include "engine/evolution/detail/coordinates.hpp"

namespace infogeo::evolution {

/// Why one search has ended. Stored runs depend on these values.
enum class Ending { none, converged, flat, diverged, stagnant, failing };

/// Watches one search for its end.
class Watch {
 public:
  /// With `impatient`, as when a restart is to come, a search that only wanders ends too.
  Watch(Index dimension, Index population, bool impatient);

  Ending after(const Ranking& ranking);
  /// Since this takes a pass over the state, it need not be asked every
  /// generation.
  Ending judge(const Marginals& now, const Coordinates& coordinates, double tolerance);

  /// For a search that goes on after it has converged.
  void allow_more() { on_level_ = idle_ = at_width_ = 0; }

  void exchange(const StateExchange& state);

 private:
  Index population_;
  Index level_limit_;
  Index idle_limit_;
  double level_ = NAN;  // the best value of each recent generation
  double best_ = HUGE_VAL;
  double best_median_ = HUGE_VAL;
  bool varied_ = false;
  double width_ = 1;    // the widest standard deviation over its first, when that last changed tenfold
  Index on_level_ = 0;  // generations in a row
  Index idle_ = 0;
  Index at_width_ = 0;
  Index failing_ = 0;
};

}  // namespace infogeo::evolution
