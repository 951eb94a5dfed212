#pragma once

#include <string>
#include <vector>

#include "engine/bench/workload.hpp"
#include "engine/runtime/runtime.hpp"

namespace infogeo {

struct Spread {
  double median = 0;
  double least = 0;
  double most = 0;

  /// Of an even number, the median is the upper of the two in the middle.
  static Spread of(std::vector<double> values);
};

/// One rank in one round.
struct RankRound {
  StepWork work;
  PhaseSeconds seconds;

  /// What the device itself achieves: the items over the time of their kernels, without any waiting.
  double own_speed() const {
    return work.items == 0 ? 0 : static_cast<double>(work.items) / seconds[Phase::compute];
  }
};

struct Measurement {
  std::string workload;
  std::string item_name;
  Attributes problem;
  Index steps = 0;                 // in a round
  double seconds = 0;              // of the median round
  std::vector<RankRound> ranks;    // in that round
  Spread items_per_second;         // of the whole job, over the rounds
  std::vector<Spread> own_speeds;  // of each rank, over the rounds

  /// The ranks' work summed, and their seconds averaged.
  RankRound all_ranks() const;
  /// The median own speeds of the ranks that had work.
  Spread across_ranks() const;
};

/// Times `rounds` rounds of the same steps, after one that warms up. Collective; the result is the root's.
Measurement measure(const std::string& name, Workload& workload, Index rounds, Runtime& runtime);

}  // namespace infogeo
