// Ranks, checkpoints, signals and resume: whatever happens on the way, the model's bits are the same.

#include <csignal>

#include "kernels/cpu_device.hpp"
#include "tests/support/training.hpp"

namespace infogeo::test {
namespace {

using testing::HasSubstr;

class LongJob : public Training {};

TEST_F(LongJob, TheModelDoesNotDependOnHowTheWorkIsSplit) {
  for (const std::string weights : {"--word-weights posterior-mean", "--word-weights expected-log"}) {
    succeed(train("-o one.h5 --overwrite " + weights));
    const std::string other = train("-o other.h5 --overwrite " + weights);
    for (const std::string& command :
         {other + " --threads 3", other + " --checkpoint-steps 1", other + " --resident no", "mpi 2" + other,
          "mpi 3" + other + " --threads 2 --resident no", "INFOGEO_SHARED_MEMORY=0 mpi 2" + other,
          "mpi 2" + other + " --collective mpi"}) {
      SCOPED_TRACE(command);
      succeed(command);
      expect_same_model("one.h5", "other.h5");
    }
  }
  succeed(train("-o other.h5 --overwrite --word-weights expected-log --seed 1"));
  EXPECT_FALSE(read_matrix("one.h5", "/lambda") == read_matrix("other.h5", "/lambda"));
}

TEST_F(LongJob, StreamingManyBlocksGivesTheSameModel) {
  // Documents so long that a stripe has several blocks.
  succeed("infogeo corpus generate -o c.h5 --overwrite --documents 41 --terms 30000 --length 9000 --zipf 0");
  const std::string job = train("--topics 3 --batch 15 --epochs 3 --doc-iterations 5");
  EXPECT_EQ(succeed(job + " -o one.h5")["documents_read_by_rank"][0], 41);
  EXPECT_GT(succeed("mpi 2" + job + " -o other.h5 --resident no")["documents_read_by_rank"][0], 3 * 21);
  expect_same_model("one.h5", "other.h5");
}

TEST_F(LongJob, EachRankReadsAndFitsOnlyItsShare) {
  const nlohmann::json result = succeed("mpi 3" + train("-o m.h5"));
  EXPECT_EQ(result["ranks"], 3);
  EXPECT_EQ(result["documents_read_by_rank"], nlohmann::json({401, 401, 401}));
  EXPECT_EQ(result["documents_fitted_by_rank"], nlohmann::json({6 * 401, 6 * 401, 6 * 401}));
}

TEST_F(LongJob, IdleRanksAreFine) {
  succeed("infogeo corpus generate -o c.h5 --overwrite --documents 2 --terms 20");
  succeed(train("-o one.h5"));
  succeed("mpi 3" + train("-o other.h5"));
  expect_same_model("one.h5", "other.h5");
}

TEST_F(LongJob, EveryCommandRunsUnderALauncher) {
  succeed("mpi 2 infogeo corpus generate -o again.h5 --documents 1203 --terms 900 --length 40 --topics 8");
  EXPECT_TRUE(read_file("again.h5") == read_file("c.h5"));
  succeed(train("-o m.h5"));
  for (const std::string command : {"topics eval m.h5 c.h5 --allow-seen", "topics show m.h5", "info m.h5"}) {
    EXPECT_EQ(succeed("mpi 3 infogeo " + command), succeed("infogeo " + command));
  }
  succeed("infogeo topics infer m.h5 c.h5 -o one.h5");
  succeed("mpi 3 infogeo topics infer m.h5 c.h5 -o other.h5");
  EXPECT_TRUE(read_matrix("one.h5", "/result") == read_matrix("other.h5", "/result"));
}

TEST_F(LongJob, ARunResumesOnOtherRanksAndGrows) {
  succeed(train("-o straight.h5"));
  EXPECT_EQ(succeed("mpi 3" + train("-o m.h5 --resume --epochs 2 --steps 7"))["stop_reason"], "steps");
  EXPECT_EQ(succeed(train("-o m.h5 --resume --epochs 2"))["steps"], 26);
  std::filesystem::rename("c.h5", "moved.h5");
  std::string moved = train("-o m.h5 --resume");
  EXPECT_EQ(succeed("mpi 2" + moved.replace(moved.find("c.h5"), 4, "moved.h5"))["stop_reason"], "epochs");
  expect_same_model("m.h5", "straight.h5");

  const auto written = std::filesystem::last_write_time("m.h5");
  EXPECT_EQ(succeed(moved)["steps"], 78);
  EXPECT_EQ(std::filesystem::last_write_time("m.h5"), written);
}

TEST_F(LongJob, ResumeAloneKeepsTheRecordedBudget) {
  const std::string job = "infogeo lda train c.h5 -o m.h5 --topics 3 --resume";
  const int steps = succeed(job + " --epochs 1")["steps"];
  EXPECT_EQ(succeed(job)["steps"], steps);
  EXPECT_EQ(succeed(job + " --steps 50")["steps"], 50);
}

TEST_F(LongJob, RanksWithDifferentCopiesOrSimdLevelsDoNotDiverge) {
  succeed("infogeo corpus generate -o stale.h5 --documents 1203 --terms 900 --length 40 --topics 8 --seed 1");
  std::string stale = train("-o m.h5");
  expect_refusal("mpi 1" + train("-o m.h5") + " : -n 1" + stale.replace(stale.find("c.h5"), 4, "stale.h5"),
                 {"rank 1 finds another file"});
  const std::string plainest = " env INFOGEO_SIMD=" + cpu::simd_levels().back();
  succeed(plainest + train("-o one.h5"));
  succeed("mpi 1" + plainest + train("-o two.h5 --json") + " : -n 1" + train("-o two.h5"));
  expect_same_model("one.h5", "two.h5");
}

TEST_F(LongJob, AResumeThatWouldChangeTheRunIsRefused) {
  succeed(train("-o m.h5 --steps 5"));
  const std::string good = read_file("m.h5");
  expect_refusal(train("-o m.h5"), {"already exists", "--resume", "--overwrite"});
  expect_refusal("mpi 2" + train("-o m.h5 --resume --eta 0.5 --seed 3"),
                 {"--eta was 0.01 and is now 0.5", "--seed was 0"});
  expect_refusal(train("-o m.h5 --resume --epochs 2"), {"--epochs was 6"});
  expect_refusal(train("-o m.h5 --resume --steps 3"), {"has done 5 steps"});
  std::vector<reference::Bag> documents = read_corpus("c.h5");
  std::swap(documents[3], documents[4]);
  write_ldac("swapped.ldac", documents);
  succeed("infogeo corpus import swapped.ldac --like m.h5 -o c.h5 --overwrite");
  expect_refusal(train("-o m.h5 --resume"), {"c.h5 has other content"});
  EXPECT_TRUE(read_file("m.h5") == good);
}

TEST_F(LongJob, ASignalGivesACheckpointAndExit75) {
  for (const auto& [launcher, signal] :
       {std::pair{"", SIGUSR1}, {"", SIGTERM}, {"", SIGINT}, {"mpi 2", SIGUSR1}}) {
    Process job(std::string("exec ") + launcher + endless("--checkpoint-steps 3"));
    wait_for_file("m.h5");
    job.signal(signal);
    EXPECT_EQ(job.wait().status, 75);
    expect_resumable("signal");
  }
}

TEST_F(LongJob, RunningOutOfTimeGivesACheckpointAndExit75) {
  ASSERT_EQ(
      run("mkdir tools; printf '#!/bin/sh\\necho 0:05\\n' > tools/squeue; chmod +x tools/squeue").status, 0);
  EXPECT_EQ(run("PATH=$PWD/tools:$PATH SLURM_JOB_ID=7" + endless("")).status, 75);
  std::filesystem::remove_all("tools");
  expect_resumable("time-limit");
  for (const std::string& command :
       {"mpi 2" + endless("--time-limit 0.6s"), "SLURM_JOB_END_TIME=$(($(date +%s) + 5))" + endless("")}) {
    EXPECT_EQ(run(command).status, 75);
    expect_resumable("time-limit");
  }
}

}  // namespace
}  // namespace infogeo::test
