#include "engine/bench/measurement.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/runtime/progress.hpp"
#include "kernels/core/error.hpp"

namespace infogeo {
namespace {

struct Round {
  double seconds = 0;  // of the rank that took longest
  std::vector<RankRound> ranks;
};

Round run_round(Workload& workload, Runtime& runtime) {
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

Measurement measure(const std::string& name, Workload& workload, Index rounds, Runtime& runtime) {
  Progress progress(runtime, "timing " + name, "rounds", rounds);
  run_round(workload, runtime);
  std::vector<Round> timed;
  while (std::ssize(timed) < rounds) {
    timed.push_back(run_round(workload, runtime));
    progress.update(std::ssize(timed));
  }

  std::ranges::sort(timed, std::greater(), &Round::seconds);
  const Round& median = timed[timed.size() / 2];
  Measurement result{name,           workload.item_name(), workload.problem(), workload.steps(),
                     median.seconds, median.ranks};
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

}  // namespace infogeo
