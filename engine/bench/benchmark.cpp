#include "engine/bench/benchmark.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "engine/runtime/progress.hpp"
#include "kernels/core/error.hpp"

namespace infogeo {
namespace {

struct Round {
  double seconds = 0;  // of the rank that took longest
  std::vector<RankRound> ranks;
};

Round run_round(TimedSteps& workload, Runtime& runtime) {
  workload.rewind();
  runtime.device().synchronize();
  runtime.ranks().barrier();
  runtime.phases().start_timing();
  for (Index step = 0; step < workload.steps(); ++step) workload.step();
  runtime.phases().enter(Phase::all_reduce);
  runtime.device().synchronize();
  runtime.ranks().barrier();
  const PhaseSeconds phases = runtime.phases().stop_timing();
  Round round{0, runtime.ranks().gather(std::vector{RankRound{workload.work(), phases}})};
  for (const RankRound& rank : round.ranks) round.seconds = std::max(round.seconds, rank.seconds.total());
  return round;
}

struct CeilingName {
  double Ceilings::* figure;
  const char* name;
  double least_tolerance = 0;
};

// An upload from the other socket's memory is slower without any fault; a PCIe link of half its width is one.
constexpr std::array<CeilingName, 4> ceiling_names = {{{&Ceilings::f32_flops, "f32 arithmetic"},
                                                       {&Ceilings::f64_flops, "f64 arithmetic"},
                                                       {&Ceilings::memory_bytes, "memory bandwidth"},
                                                       {&Ceilings::upload_bytes, "upload bandwidth", 0.4}}};

}  // namespace

Spread Spread::of(std::vector<double> values) {
  if (values.empty()) return {};
  std::ranges::sort(values);
  return {values[values.size() / 2], values.front(), values.back()};
}

RankRound Measurement::all_ranks() const {
  RankRound all;
  for (const RankRound& rank : ranks) {
    all.work = {all.work.items + rank.work.items,
                all.work.flops + rank.work.flops,
                all.work.bytes + rank.work.bytes,
                rank.work.reduced_bytes,
                rank.work.in_doubles,
                rank.work.scattered_bytes,
                rank.work.broadcast_bytes};
    for (std::size_t phase = 0; phase < all.seconds.of_phase.size(); ++phase)
      all.seconds.of_phase[phase] += rank.seconds.of_phase[phase] / static_cast<double>(ranks.size());
  }
  return all;
}

Spread Measurement::across_ranks() const {
  std::vector<double> medians;
  for (const Spread& speed : own_speeds) {
    if (speed.median > 0) medians.push_back(speed.median);
  }
  return Spread::of(medians);
}

Measurement measure(const std::string& name, TimedSteps& workload, Index rounds, Runtime& runtime) {
  Progress progress(runtime, "timing " + name, "rounds", rounds);
  run_round(workload, runtime);
  std::vector<Round> timed;
  while (std::ssize(timed) < rounds) {
    timed.push_back(run_round(workload, runtime));
    progress.update(std::ssize(timed));
  }

  std::ranges::sort(timed, std::greater(), &Round::seconds);
  const Round& median = timed[timed.size() / 2];
  Measurement result{
      .workload = name, .steps = workload.steps(), .seconds = median.seconds, .ranks = median.ranks};
  const auto over_rounds = [&](const std::function<double(const Round&)>& figure) {
    std::vector<double> values(timed.size());
    std::ranges::transform(timed, values.begin(), figure);
    return Spread::of(values);
  };
  const auto items = static_cast<double>(result.all_ranks().work.items);
  result.items_per_second = over_rounds([&](const Round& round) { return items / round.seconds; });
  for (std::size_t rank = 0; rank < median.ranks.size(); ++rank)
    result.own_speeds.push_back(
        over_rounds([&](const Round& round) { return round.ranks[rank].own_speed(); }));
  const auto idle =
      std::ranges::count(median.ranks, 0, [](const RankRound& rank) { return rank.work.items; });
  if (idle > 0)
    runtime.warn(fmt::format("{} of the {} ranks had no work in {}; try a larger {}", idle,
                             median.ranks.size(), name, key("batch")));
  return result;
}

Benchmark Benchmark::of_machine(Runtime& runtime) {
  const Ranks& ranks = runtime.ranks();
  const std::vector<std::string> hosts = ranks.from_each(host_name());
  const std::vector<std::string> names = ranks.from_each(runtime.device().name());
  const std::vector<std::string> uuids =
      ranks.from_each(runtime.gpu() != nullptr ? runtime.gpu()->card().uuid : "");
  Benchmark benchmark;
  for (const Ceilings& ceilings : ranks.gather(std::vector{measure_ceilings(runtime)})) {
    const std::size_t rank = benchmark.devices.size();
    benchmark.devices.push_back({hosts[rank], names[rank], uuids[rank], ceilings});
  }
  if (ranks.size() > 1) benchmark.link = measure_link(runtime);
  return benchmark;
}

Ceilings Benchmark::total_ceilings() const {
  Ceilings total;
  for (const CeilingName& ceiling : ceiling_names) {
    for (const RankDevice& device : devices) total.*ceiling.figure += device.ceilings.*ceiling.figure;
  }
  return total;
}

Ceilings Benchmark::median_ceilings() const {
  Ceilings median;
  for (const CeilingName& ceiling : ceiling_names) {
    std::vector<double> values;
    for (const RankDevice& device : devices) values.push_back(device.ceilings.*ceiling.figure);
    median.*ceiling.figure = Spread::of(values).median;
  }
  return median;
}

Baseline Baseline::of(const Benchmark& benchmark) {
  Baseline baseline{benchmark.median_ceilings()};
  for (const Measurement& measurement : benchmark.measurements)
    baseline.workloads[measurement.workload] = {measurement.items_per_second.median,
                                                measurement.across_ranks().median};
  return baseline;
}

std::vector<std::string> shortfalls(const Benchmark& benchmark, const Baseline& baseline, double tolerance) {
  std::vector<std::string> lines;
  const auto judge = [&](const std::string& what, double found, double expected, double least_tolerance = 0) {
    if (found >= (1 - std::max(tolerance, least_tolerance)) * expected) return;
    lines.push_back(fmt::format("{} is {:.0f}% slower", what, 100 * (1 - found / expected)));
  };
  const auto name_of = [&](std::size_t rank) {
    const RankDevice& device = benchmark.devices[rank];
    return fmt::format("rank {}, {} on {}{}{}", rank, device.name, device.host,
                       device.uuid.empty() ? "" : ", ", device.uuid);
  };
  for (const Measurement& measurement : benchmark.measurements) {
    const auto expected = baseline.workloads.find(measurement.workload);
    if (expected == baseline.workloads.end()) continue;
    judge(measurement.workload, measurement.items_per_second.most, expected->second.items_per_second);
    for (std::size_t rank = 0; rank < measurement.own_speeds.size(); ++rank) {
      if (measurement.ranks[rank].work.items == 0) continue;
      judge(name_of(rank) + ": " + measurement.workload, measurement.own_speeds[rank].most,
            expected->second.own_speed);
    }
  }
  for (std::size_t rank = 0; rank < benchmark.devices.size(); ++rank) {
    if (benchmark.devices[rank].uuid.empty()) continue;
    for (const CeilingName& ceiling : ceiling_names) {
      judge(name_of(rank) + ": " + ceiling.name, benchmark.devices[rank].ceilings.*ceiling.figure,
            baseline.ceilings.*ceiling.figure, ceiling.least_tolerance);
    }
  }
  return lines;
}

}  // namespace infogeo
