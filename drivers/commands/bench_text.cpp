#include <fmt/format.h>

#include "drivers/commands/bench_report.hpp"

namespace infogeo::drivers {
namespace {

std::string billions(double value) { return value > 0 ? fmt::format("{:.1f}", value / 1e9) : "-"; }
std::string percent(double share) { return fmt::format("{:.1f}%", 100 * share); }

std::string describe_machine(const Benchmark& benchmark) {
  TextTable table(3);
  table.add({"rank", "host", "device", "f32 GFLOP/s", "f64 GFLOP/s", "memory GB/s", "upload GB/s"});
  const auto add = [&](const std::string& rank, const RankDevice& device) {
    const Ceilings& most = device.ceilings;
    table.add({rank, device.host, device.name, billions(most.f32_flops), billions(most.f64_flops),
               billions(most.memory_bytes), billions(most.upload_bytes)});
  };
  for (int rank = 0; const RankDevice& device : benchmark.devices) add(std::to_string(rank++), device);
  if (benchmark.devices.size() > 1) add("all", {.ceilings = benchmark.total_ceilings()});
  return "Ceilings, measured now\n" + table.text();
}

std::string describe_workload(const Measurement& measurement, const Benchmark& benchmark) {
  std::string text = "\n" + measurement.workload + ":";
  for (const auto& [key, value] : measurement.problem) text += fmt::format(" {} {},", key, to_text(value));
  text.back() = '\n';

  TextTable table(1);
  table.add({"rank", measurement.item_name + "/s", "own speed", "GFLOP/s", "of ceiling", "GB/s", "of ceiling",
             "compute", "update", "all-reduce", "input"});
  const auto add = [&](const std::string& rank, const RankRound& round, const Ceilings& most) {
    const auto rate = [&](Index count) { return static_cast<double>(count) / measurement.seconds; };
    const auto share = [&](Phase phase) { return percent(round.seconds[phase] / round.seconds.total()); };
    table.add({rank, fmt::format("{:.0f}", rate(round.work.items)),
               rank == "all" ? "" : fmt::format("{:.0f}", round.own_speed()),
               billions(rate(round.work.flops)),
               percent(rate(round.work.flops) / (round.work.in_doubles ? most.f64_flops : most.f32_flops)),
               billions(rate(round.work.bytes)), percent(rate(round.work.bytes) / most.memory_bytes),
               share(Phase::compute), share(Phase::update), share(Phase::all_reduce), share(Phase::input)});
  };
  const std::size_t ranks = measurement.ranks.size();
  for (std::size_t rank = 0; rank < ranks; ++rank)
    add(std::to_string(rank), measurement.ranks[rank], benchmark.devices[rank].ceilings);
  if (ranks > 1) add("all", measurement.all_ranks(), benchmark.total_ceilings());

  const Spread& rounds = measurement.items_per_second;
  text +=
      table.text() + fmt::format("The median round is shown; the rounds did {:.0f} to {:.0f} {} a second.\n",
                                 rounds.least, rounds.most, measurement.item_name);
  if (ranks > 1) {
    const Spread own = measurement.across_ranks();
    text += fmt::format("The ranks' own speeds, in compute alone, lie within {}. A step sums {:.2f} MB.\n",
                        percent(1 - own.least / own.most),
                        1e-6 * static_cast<double>(measurement.all_ranks().work.reduced_bytes) /
                            static_cast<double>(measurement.steps));
  }
  return text;
}

}  // namespace

std::string bench_text(const Benchmark& benchmark, Runtime& runtime) {
  std::string text = describe_machine(benchmark);
  if (benchmark.link) {
    text += fmt::format("All-reduce ({}): {:.1f} us for one value, {} GB/s for 8 MiB\n",
                        runtime.collective().method(), 1e6 * benchmark.link->latency_seconds,
                        billions(benchmark.link->bytes_per_second));
  }
  for (const Measurement& measurement : benchmark.measurements)
    text += describe_workload(measurement, benchmark);
  return text;
}

}  // namespace infogeo::drivers
