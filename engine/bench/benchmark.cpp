#include "engine/bench/benchmark.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace infogeo {
namespace {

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
