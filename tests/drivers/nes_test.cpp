#include <fmt/format.h>

#include <algorithm>
#include <csignal>

#include "tests/support/geometry.hpp"

namespace infogeo::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;

class Nes : public InScratchFolder {
 protected:
  static std::string minimize(const std::string& flags) {
    return " infogeo nes minimize --device cpu " + flags;
  }

  static double median_evaluations(const std::string& flags) {
    std::vector<double> counts;
    for (int seed = 0; seed < 9; ++seed) {
      const json report = succeed(minimize(fmt::format("--dim 10 --target 1e-8 --seed {} {}", seed, flags)));
      counts.push_back(report["stop_reason"] == "target" ? report["evaluations"].get<double>() : HUGE_VAL);
    }
    std::ranges::sort(counts);
    return counts[4];
  }

  static void expect_same_state(const std::string& a, const std::string& b) {
    for (const std::string name : {":/mean", ":/standard_deviations", ":/best_x", ":/trace"})
      EXPECT_TRUE(load_values(a + name) == load_values(b + name)) << name;
  }

  /// It logs each candidate, and answers with its squared length.
  static std::string logging_command(const std::string& pause) {
    write_file(
        "f.sh",
        fmt::format(
            "while read -r a b; do {}\necho $a $b >>seen; awk \"BEGIN {{print ($a)^2 + ($b)^2}}\"; done\n",
            pause));
    return " --dim 2 --command 'sh f.sh' ";
  }
};

TEST_F(Nes, XnesNeedsTheEvaluationsOfPagmosAndRotationChangesNothing) {
  EXPECT_NEAR(median_evaluations("--method xnes --objective sphere"), 6663, 666);
  const double rotated = median_evaluations("--method xnes --objective rotated-ellipsoid");
  EXPECT_NEAR(rotated, 9425, 942);
  EXPECT_NEAR(median_evaluations("--method xnes --objective ellipsoid"), rotated, 0.05 * rotated);
  EXPECT_LT(median_evaluations("--method xnes --objective sphere --adaptation-sampling"), 4000);
}

TEST_F(Nes, TheDefaultNeedsNoMoreEvaluationsThanPycma) {
  EXPECT_LE(median_evaluations("--objective sphere"), 1.1 * 1571);
  EXPECT_LE(median_evaluations("--objective rotated-ellipsoid"), 1.1 * 4149);
}

TEST_F(Nes, RestartsSolveRastrigin) {
  const std::string flags = "--objective rastrigin --dim 5 --target 1e-8";
  EXPECT_EQ(succeed(minimize(flags))["stop_reason"], "converged");
  EXPECT_EQ(succeed(minimize(flags + " --restarts 9"))["stop_reason"], "target");
}

TEST_F(Nes, AnyNumberOfRanksGivesTheSameBits) {
  for (const std::string flags : {"--dim 12 --population 10", "--dim 3 --population 200 --method student",
                                  "--dim 3 --population 200 --method snes"}) {
    const std::string search = "--objective rosenbrock --steps 12 --overwrite " + flags;
    succeed(minimize(search + " -o one.h5 --threads 2"));
    for (const int ranks : flags.ends_with("10") ? std::vector{3, 12} : std::vector{5}) {
      succeed(fmt::format("mpi {}", ranks) + minimize(search + " -o many.h5"));
      expect_same_state("one.h5", "many.h5");
    }
  }
}

TEST_F(Nes, AResumedRunHasTheBitsOfAStraightOneAndRefusesChanges) {
  const std::string search = minimize("--objective rosenbrock --dim 4 --lower -2 --upper 3 --sigma0 1 ");
  succeed(search + "--max-evaluations 400 -o straight.h5");
  EXPECT_EQ(succeed(search + "--max-evaluations 101 -o s.h5 --resume")["evaluations"], 96);
  const std::string before = read_file("s.h5");
  EXPECT_EQ(succeed(search + "-o s.h5 --resume")["stop_reason"], "budget");
  EXPECT_EQ(read_file("s.h5"), before);
  expect_refusal(minimize("-o s.h5 --resume --upper 4"), {"the upper of x0 was 3 and is now 4"});
  expect_refusal(search + "-o s.h5 --resume --method xnes", {"--method", "path-xnes"});
  expect_refusal(search + "-o s.h5 --resume --max-evaluations 50", {"can only grow"});
  succeed("mpi 2" + search + "--max-evaluations 400 -o s.h5 --resume");
  expect_same_state("s.h5", "straight.h5");
}

TEST_F(Nes, ASignalInMidGenerationRepeatsNoFinishedEvaluation) {
  const std::string search = minimize(
      logging_command("if [ -e slow ] && [ $(cat seen | wc -l) = 9 ]; then touch stuck; sleep 60; fi") +
      "--workers 1 --steps 3 ");
  succeed(search + "-o straight.h5");
  const std::string seen = read_file("seen");
  write_file("seen", "");
  write_file("slow", "");
  Process job("exec" + search + "-o s.h5");
  wait_for_file("stuck");
  job.signal(SIGUSR1);
  EXPECT_EQ(job.wait().status, 75);
  std::filesystem::remove("slow");
  succeed(search + "-o s.h5 --resume");
  EXPECT_EQ(read_file("seen"), seen);
  expect_same_state("s.h5", "straight.h5");
  EXPECT_EQ(run("infogeo nes export s.h5 -o all.csv").status, 0);
  EXPECT_EQ(std::ranges::count(read_file("all.csv"), '\n'), 1 + 18);
}

TEST_F(Nes, ATimeLimitEndsAGenerationThatWouldOutlastIt) {
  const Outcome outcome =
      run("mpi 2" + minimize(logging_command("sleep 600") + "--workers 1 --time-limit 3s -o s.h5"));
  EXPECT_EQ(outcome.status, 75);
  EXPECT_EQ(succeed("infogeo info s.h5")["stop_reason"], "time-limit");
}

TEST_F(Nes, TheFailurePolicyMayChangeOnResume) {
  write_file("f.sh",
             "while read -r a b; do echo $a >>seen; [ $(wc -l <seen) -gt 8 ] && echo nan || echo $a; done\n");
  const std::string search =
      minimize("--dim 2 --command 'sh f.sh' --steps 2 --checkpoint-steps 1 -o s.h5 --resume ");
  EXPECT_EQ(run(search + "--on-failure stop").status, 1);
  EXPECT_EQ(succeed(search + "--on-failure worst --eval-timeout 1m")["failures"], 4);
  EXPECT_EQ(std::ranges::count(read_file("seen"), '\n'), 12 + 1);
}

TEST_F(Nes, AStrayNumberThatDelaysEveryAnswerIsFound) {
  write_file("f.sh", "echo 2; while read -r a b; do sleep 0.02; echo $a; done\n");
  expect_refusal(minimize("--dim 2 --command 'sh f.sh' --steps 2"), {"wrong candidates"});
}

TEST_F(Nes, AFailingSearchGoesOnOnceItsProgramIsMended) {
  write_file("f.sh", "while read -r line; do echo nan; done\n");
  const std::string search = minimize("--dim 1 --command 'sh f.sh' --steps 15 -o s.h5 --resume");
  EXPECT_EQ(run(search).status, 1);
  write_file("f.sh", "exec cat\n");
  expect_refusal(search, {"f.sh has changed", "--accept-changes"});
  const json report = succeed(search + " --accept-changes");
  EXPECT_EQ(report["generations"], 15);
  EXPECT_EQ(report["failures"], 40);
}

TEST_F(Nes, APatternCannotCutOffAnExponent) {
  EXPECT_EQ(
      succeed(minimize(
          "--dim 1 --run 'echo {x0} m = 3.2D-07' --value-regex 'm = ([0-9.]+)' --steps 1"))["best_value"],
      3.2e-7);
}

TEST_F(Nes, AnObjectiveThatAlwaysFailsIsAnError) {
  write_file("f.sh", "while read -r line; do echo nan; done\n");
  const Outcome outcome = run(minimize("--dim 2 --command 'sh f.sh' --restarts 5"));
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("all 60 evaluations failed"));
}

TEST_F(Nes, SettingsThatCannotWorkAreRefused) {
  expect_refusal(minimize("--objective sphere --dim 30000"), {"--method snes"});
  expect_refusal(minimize("--objective sphere --dim 3 --adaptation-sampling"),
                 {"does not go with --method path-xnes"});
  expect_refusal(minimize("--objective sphere --dim 3 --max-evaluations 3"), {"less than one generation"});
  expect_refusal(minimize("--objective sphere --dim 3 --resume"), {"--resume needs -o"});
}

TEST_F(Nes, EmulatedGpusAgreeWithTheCpuAndWithEachOther) {
  if (!std::filesystem::exists(INFOGEO_TEST_MODULES "/libinfogeo_cuda_emulated.so"))
    GTEST_SKIP() << "this build has no CUDA";
  for (const std::string flags : {"--dim 9", "--dim 3 --population 150 --method xnes"}) {
    const std::string search = minimize("--objective rotated-ellipsoid --steps 5 --overwrite " + flags);
    succeed(search + " -o cpu.h5");
    succeed(with_gpus(1) + search + " -o one.h5 --device cuda");
    succeed("mpi 2" + with_gpus(2) + search + " -o two.h5 --device cuda");
    expect_same_state("one.h5", "two.h5");
    EXPECT_THAT(load_values("one.h5:/mean"),
                testing::Pointwise(testing::DoubleNear(1e-4), load_values("cpu.h5:/mean")));
  }
}

}  // namespace
}  // namespace infogeo::test
