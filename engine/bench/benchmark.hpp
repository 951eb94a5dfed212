#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/bench/ceilings.hpp"
#include "engine/bench/measurement.hpp"

namespace infogeo {

struct RankDevice {
  std::string host;
  std::string name;
  std::string uuid;  // empty for a CPU
  Ceilings ceilings;
};

struct Benchmark {
  std::vector<RankDevice> devices;  // by rank
  std::optional<LinkSpeed> link;    // if the job sums at all
  std::vector<Measurement> measurements;

  /// Measures the devices and the all-reduce. Collective; the result is the root's.
  static Benchmark of_machine(Runtime& runtime);

  /// For each ceiling, the sum or the median over ranks.
  Ceilings total_ceilings() const;
  Ceilings median_ceilings() const;
};

/// The speeds that a benchmark is held to.
struct Baseline {
  struct Speeds {
    double items_per_second = 0;  // of the job
    double own_speed = 0;         // of its median rank
  };

  Ceilings ceilings;  // of the median rank
  std::map<std::string, Speeds> workloads;

  /// A benchmark's own medians, against which only a slow rank stands out.
  static Baseline of(const Benchmark& benchmark);
};

/// A line for each workload, rank and GPU ceiling that falls short by more than the fraction `tolerance`.
/// Noise only slows, so it is the best round that must fall short. A CPU's ceilings vary with its neighbours'
/// load, and are not judged.
std::vector<std::string> shortfalls(const Benchmark& benchmark, const Baseline& baseline, double tolerance);

}  // namespace infogeo
