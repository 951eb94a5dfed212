#pragma once

// Timing: what the machine could do at most, what a workload does, and what falls short of a baseline.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/bench/steps.hpp"
#include "engine/io/attributes.hpp"
#include "engine/runtime/runtime.hpp"

namespace infogeo {

/// The most that a rank's device does in a second, while all ranks try at once.
struct Ceilings {
  double f32_flops = 0;
  double f64_flops = 0;
  double memory_bytes = 0;  // read plus written
  double upload_bytes = 0;  // from pinned memory, a rank at a time; 0 on a CPU
};

/// The job's all-reduce with nothing else going on.
struct LinkSpeed {
  double latency_seconds = 0;   // of one value
  double bytes_per_second = 0;  // the size of an array of 8 MiB over its time
};

/// Both are collective.
Ceilings measure_ceilings(Runtime& runtime);
LinkSpeed measure_link(Runtime& runtime);

struct Spread {
  double median = 0;
  double least = 0;
  double most = 0;

  /// The median of an even number of values is the upper of the two in the middle.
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

/// Times `rounds` rounds, after one that warms up. `name` is the workload's; the result lacks its `item_name`
/// and `problem`. Collective; the result is the root's.
Measurement measure(const std::string& name, TimedSteps& workload, Index rounds, Runtime& runtime);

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
