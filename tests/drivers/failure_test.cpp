// Kills, bad disks and failing ranks: the job ends in seconds, and the last good checkpoint stands.

#include <csignal>
#include <random>
#include <thread>

#include "engine/io/output_file.hpp"
#include "engine/runtime/environment.hpp"
#include "tests/support/training.hpp"

namespace infogeo::test {
namespace {

using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;

class Failure : public Training {
 protected:
  /// Starts `endless` on that many ranks, and gives their process ids.
  static std::vector<pid_t> start_ranks(std::optional<Process>& job, int ranks, const std::string& flags) {
    const std::string tell_id = R"( sh -c 'echo $$ >id$$; mv id$$ rank${PMIX_RANK:-0}; exec "$@"' sh)";
    job.emplace("exec " + (ranks > 1 ? "mpi " + std::to_string(ranks) : "") + tell_id +
                endless("--resume " + flags));
    std::vector<pid_t> ids;
    for (int rank = 0; rank < ranks; ++rank) {
      const std::string file = "rank" + std::to_string(rank);
      wait_for_file(file);
      ids.push_back(std::stoi(read_file(file)));
      std::filesystem::remove(file);
    }
    return ids;
  }

  static int steps_saved() {
    return std::filesystem::exists("m.h5") ? succeed("infogeo info m.h5")["steps_done"].get<int>() : 0;
  }
};

// $INFOGEO_KILLS and $INFOGEO_KILL_SEED make a longer or another campaign.
TEST_F(Failure, RandomKillsAndResumesOnRandomRanksGiveTheUninterruptedModel) {
  std::mt19937 random(environment_integer("INFOGEO_KILL_SEED").value_or(1));
  const Index kills = environment_integer("INFOGEO_KILLS").value_or(8);
  int steps = 0;
  int caught_writing = 0;
  for (Index round = 0; round < kills; ++round) {
    const auto ranks = static_cast<int>(1 + random() % 4);
    const std::string saving = random() % 2 == 0 ? " --checkpoint-every 0s" : " --checkpoint-steps 3";
    const std::string reading = random() % 2 == 0 ? " --resident no" : "";
    std::optional<Process> job;
    std::vector<pid_t> victims = start_ranks(job, ranks, saving + reading);
    if (random() % 2 == 0) victims = {victims[random() % ranks]};
    // Half of the kills may come while the job starts; the others wait for it to get somewhere, however
    // slowly.
    const bool patient = round % 2 == 1;
    while (patient && steps_saved() == steps) std::this_thread::yield();
    std::this_thread::sleep_for(std::chrono::microseconds(random() % (patient ? 100'000 : 400'000)));
    for (const pid_t victim : victims) kill(victim, SIGKILL);
    ASSERT_NE(job->wait().status, 0);

    EXPECT_GE(steps_saved(), std::exchange(steps, steps_saved()));
    const std::vector<std::string> files = files_here();
    EXPECT_LE(files.size(), 4);  // the corpus, the model, and one lock and draft
    caught_writing +=
        std::ranges::any_of(files, [](const auto& name) { return name.ends_with(".draft"); }) ? 1 : 0;
  }
  std::printf("%ld kills, %d of them in a checkpoint, over %d steps\n", kills, caught_writing, steps);
  expect_resumable(succeed("infogeo info m.h5")["stop_reason"]);
}

TEST_F(Failure, SigtermToOneRankGivesACheckpointAndExit75) {
  for (const int victim : {0, 2}) {
    std::optional<Process> job;
    const std::vector<pid_t> ids = start_ranks(job, 3, "--checkpoint-steps 3");
    wait_for_file("m.h5");
    kill(ids[victim], SIGTERM);
    EXPECT_EQ(job->wait().status, 75);
    expect_resumable("signal");
  }
}

TEST_F(Failure, AKillInsideACheckpointLeavesTheOneBefore) {
  succeed(train("-o straight.h5"));
  succeed(train("-o m.h5 --steps 5"));
  const std::string good = read_file("m.h5");
  for (const std::string& fault :
       {with_fault("kill-in-write"), with_fault("kill-in-write", 6), with_fault("kill-in-sync")}) {
    EXPECT_EQ(run(fault + train("-o m.h5 --resume --checkpoint-steps 2")).status, 128 + SIGKILL);
    EXPECT_TRUE(read_file("m.h5") == good);
    EXPECT_THAT(files_here(),
                ElementsAre(testing::EndsWith(".draft"), ".m.h5.lock", "c.h5", "m.h5", "straight.h5"));
  }
  succeed(train("-o m.h5 --resume"));
  expect_same_model("m.h5", "straight.h5");
  EXPECT_THAT(files_here(), ElementsAre("c.h5", "m.h5", "straight.h5"));
}

TEST_F(Failure, ADiskThatFillsDuringTheRunEndsItAndLeavesACheckpoint) {
  for (const std::string& launch :
       {with_fault("full-disk", 100), "mpi 2" + with_fault("full-disk-at-sync", 4)}) {
    const Outcome outcome = run(launch + endless("--checkpoint-every 0s"));
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, ContainsRegex("cannot write m.h5.*No space left"));
    EXPECT_THAT(files_here(), ElementsAre("c.h5", "m.h5"));
    expect_resumable("running");
  }
}

TEST_F(Failure, ADiskThatFillsUnderTheFirstHdf5FileOfAProcessIsNoCrash) {
  const Outcome outcome =
      run(with_fault("full-disk", 1) + "infogeo spd generate -o g.h5 --size 8 --count 6000");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, ContainsRegex("cannot write g.h5.*No space left"));
  EXPECT_THAT(files_here(), ElementsAre("c.h5"));
}

TEST_F(Failure, ARankThatCannotReadInMidRunEndsTheJob) {
  // More than HDF5 caches.
  succeed("infogeo corpus generate -o c.h5 --overwrite --documents 150 --terms 30000 --length 9000 --zipf 0");
  const std::string job =
      endless("--topics 3 --batch 15 --doc-iterations 2 --resident no --checkpoint-steps 2");
  const Outcome outcome = run("mpi 1" + job + " : -n 1" + with_fault("read-error", 1500) + job);
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err,
              ContainsRegex("error: on rank 1 of 2 .*cannot read c.h5:/counts/.*Input/output error"));
  EXPECT_THAT(outcome.err, testing::Not(HasSubstr("HDF5-DIAG")));
  EXPECT_GT(steps_saved(), 0);
}

TEST_F(Failure, AFailedRankDoesNotWaitForOthersToFinishReading) {
  const std::string job = train("-o m.h5");
  const Outcome outcome =
      run("mpi 1" + with_fault("stuck-reads", 30) + job + " : -n 1" + with_fault("read-error", 30) + job);
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, ContainsRegex("error: on rank 1 of 2 .*cannot read c.h5"));
}

TEST_F(Failure, ASecondJobOnTheSameOutputIsRefused) {
  Process first("exec" + endless("--checkpoint-steps 3"));
  wait_for_file("m.h5");
  const Outcome second = run("mpi 2" + endless("--overwrite --seed 5"));
  EXPECT_EQ(second.status, 2);
  EXPECT_THAT(second.err, HasSubstr("another job is writing m.h5"));
  first.signal(SIGUSR1);
  EXPECT_EQ(first.wait().status, 75);
  expect_resumable("signal");
}

TEST_F(Failure, WithoutLocksTheLaterOfTwoJobsTakesOverAWholeFile) {
  for (const char* fault : {"no-locks", "locks-within-a-node"}) {
    const std::string job = "exec" + with_fault(fault) + endless("--resume --checkpoint-every 0s");
    Process first(job);
    wait_for_file("m.h5");
    Process second(job);
    const Outcome ousted = first.wait();
    EXPECT_EQ(ousted.status, 1);
    EXPECT_THAT(ousted.err, HasSubstr("another job has begun to write m.h5"));
    second.signal(SIGUSR1);
    EXPECT_EQ(second.wait().status, 75);
    expect_resumable("signal");
  }
}

TEST_F(Failure, WithoutLocksAnOustedJobLeavesTheOthersFinishedResult) {
  Process first("exec" + with_fault("no-locks") + endless(""));
  while (read_file(".m.h5.lock").empty()) std::this_thread::yield();
  succeed(with_fault("no-locks") + train("-o m.h5"));
  const std::string result = read_file("m.h5");
  first.signal(SIGUSR1);
  EXPECT_EQ(first.wait().status, 1);
  EXPECT_TRUE(read_file("m.h5") == result);
}

TEST_F(Failure, AJobThatWaitedForTheLockDoesNotReplaceTheResult) {
  std::optional<OutputFile> first(std::in_place, Sink{"m.h5"}, std::vector<Source>{});
  Process second("exec" + train("-o m.h5"));
  std::this_thread::sleep_for(std::chrono::milliseconds(500));
  write_file(first->draft(), "the first job's");
  first->publish();
  first.reset();
  EXPECT_EQ(second.wait().status, 2);
  EXPECT_EQ(read_file("m.h5"), "the first job's");
  EXPECT_THAT(files_here(), ElementsAre("c.h5", "m.h5"));
}

TEST_F(Failure, WithoutLocksAKilledJobsDraftIsStillCleared) {
  EXPECT_EQ(run(with_fault("kill-in-sync") + train("-o m.h5")).status, 128 + SIGKILL);
  succeed(with_fault("no-locks") + train("-o m.h5"));
  EXPECT_THAT(files_here(), ElementsAre("c.h5", "m.h5"));
}

TEST_F(Failure, ADamagedCheckpointIsRefusedAndKept) {
  succeed(train("-o m.h5 --steps 5"));
  const std::string good = read_file("m.h5");
  std::vector<std::string> damaged = {"", good.substr(0, good.size() / 2)};
  for (int tenth = 1; tenth < 10; ++tenth) damaged.emplace_back(good)[good.size() * tenth / 10] ^= 4;
  succeed(train("-o whole.h5"));
  int harmless = 0;
  for (const std::string& bytes : damaged) {
    write_file("m.h5", bytes);
    if (run("infogeo info m.h5").status == 0) {  // the bit lies between HDF5's objects
      ++harmless;
      succeed(train("-o m.h5 --resume"));
      expect_same_model("m.h5", "whole.h5");
      continue;
    }
    expect_refusal(train("-o m.h5 --resume"), {"m.h5"});
    expect_refusal("infogeo info m.h5", {"m.h5"});
    EXPECT_TRUE(read_file("m.h5") == bytes);
  }
  EXPECT_LE(harmless, 2);
}

TEST_F(Failure, AFullDiskLeavesTheLastCheckpoint) {
  succeed(train("-o m.h5 --steps 5"));
  const std::string good = read_file("m.h5");
  const Outcome outcome = run("ulimit -f 40;" + train("-o m.h5 --resume"));
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, testing::ContainsRegex("cannot write m.h5.*File too large"));
  EXPECT_TRUE(read_file("m.h5") == good);
  EXPECT_THAT(files_here(), testing::ElementsAre("c.h5", "m.h5"));
}

TEST_F(Failure, AnErrorOnSomeRanksEndsTheJobAndIsPrintedOnce) {
  const Outcome outcome =
      run("mpi 1 infogeo lda train c.h5 -o m.h5 --device cpu : -n 2 infogeo lda train gone.h5 -o m.h5 "
          "--device cpu");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, testing::ContainsRegex("error: on rank 1 of 3 .*cannot read gone.h5"));
  EXPECT_EQ(outcome.err.find("gone.h5"), outcome.err.rfind("gone.h5"));
  EXPECT_THAT(files_here(), testing::ElementsAre("c.h5"));
}

TEST_F(Failure, ADamagedCorpusIsRefusedBeforeTraining) {
  std::string bytes = read_file("c.h5");
  bytes[bytes.size() / 3] ^= 1;
  write_file("c.h5", bytes);
  for (const std::string launcher : {"", "mpi 3"}) {
    expect_refusal(launcher + train("-o m.h5 --resident no"), {"cannot read c.h5:/counts/", "damaged"});
  }
}

TEST_F(Failure, AnErrorBetweenCollectivesEndsTheJobToo) {
  const Outcome outcome = run("mpi 1" + train("-o m.h5") + " : -n 2" + train("-o m.h5 --topics none"));
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, testing::ContainsRegex("error: on rank 1 of 3 .*--topics must be"));
  EXPECT_EQ(outcome.err.find("--topics must"), outcome.err.rfind("--topics must"));
}

}  // namespace
}  // namespace infogeo::test
