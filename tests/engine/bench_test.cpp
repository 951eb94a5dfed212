#include <gmock/gmock.h>

#include "engine/bench/benchmark.hpp"

namespace infogeo::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// A clock on which each interval is twice as long as the one before.
class DoublingTimeline final : public Timeline {
 public:
  void label(const char* /*name*/) override {}
  void stamp() override { ++stamps_; }
  std::vector<double> take_intervals() override {
    std::vector<double> seconds;
    for (; stamps_ > 1; --stamps_) seconds.push_back(1 << seconds.size());
    stamps_ = 0;
    return seconds;
  }

 private:
  int stamps_ = 0;
};

TEST(Phases, EachIntervalGoesToThePhaseThatBeganIt) {
  DoublingTimeline timeline;
  Phases phases(timeline);
  for (int round = 0; round < 2; ++round) {
    phases.enter(Phase::checkpoint);  // before the stopwatch starts
    phases.start_timing();
    for (const Phase phase : {Phase::input, Phase::compute, Phase::input, Phase::all_reduce, Phase::update})
      phases.enter(phase);
    EXPECT_THAT(phases.stop_timing().of_phase, ElementsAre(1 + 4, 2, 8, 16, 0));
  }
}

Benchmark three_equal_gpus() {
  Benchmark benchmark;
  for (const char* uuid : {"a", "b", "c"})
    benchmark.devices.push_back({"n1", "H100", uuid, {60, 30, 3, 0.05}});
  benchmark.measurements.push_back({.workload = "lda",
                                    .ranks = std::vector<RankRound>(3, {{.items = 1}}),
                                    .items_per_second = {300, 290, 310},
                                    .own_speeds = std::vector<Spread>(3, {110, 105, 115})});
  return benchmark;
}

TEST(Baseline, ARegressionMustShowInTheBestRound) {
  const Baseline before = Baseline::of(three_equal_gpus());
  Benchmark now = three_equal_gpus();
  now.measurements[0].items_per_second = {200, 100, 271};
  EXPECT_THAT(shortfalls(now, before, 0.1), IsEmpty());
  now.measurements[0].items_per_second.most = 240;
  EXPECT_THAT(shortfalls(now, before, 0.1), ElementsAre("lda is 20% slower"));
  EXPECT_THAT(shortfalls(now, before, 0.25), IsEmpty());
}

TEST(Baseline, ASlowCardStandsOutFromTheBaselineAndFromItsNeighbours) {
  Benchmark now = three_equal_gpus();
  now.measurements[0].own_speeds[1] = {50, 45, 55};
  now.devices[0].ceilings.upload_bytes *= 0.7;
  now.devices[2].ceilings.upload_bytes /= 4;
  for (const Baseline& baseline : {Baseline::of(three_equal_gpus()), Baseline::of(now)}) {
    EXPECT_THAT(shortfalls(now, baseline, 0.1),
                ElementsAre("rank 1, H100 on n1, b: lda is 50% slower", HasSubstr("c: upload bandwidth is")));
  }
}

TEST(Baseline, AnIdleRankIsNotSlow) {
  Benchmark now = three_equal_gpus();
  now.measurements[0].ranks[0].work.items = 0;
  now.measurements[0].own_speeds[0] = {};
  EXPECT_THAT(shortfalls(now, Baseline::of(now), 0.1), IsEmpty());
}

}  // namespace
}  // namespace infogeo::test
