// Topics that are sharded by word must have the bits of those that every rank keeps whole.

#include <numeric>

#include "tests/support/training.hpp"

namespace infogeo::test {
namespace {

const std::string sharded = " env INFOGEO_REPLICATED_CELLS=0 ";
/// About 400 of the 900 words at a time.
const std::string in_rounds = sharded + "INFOGEO_WEIGHT_CELLS=6400 ";

using ShardedTopics = Training;

TEST_F(ShardedTopics, AnyRanksAndRoundsGiveTheSameBits) {
  for (const std::string flags :
       {"--start random", "--start sampled --steps 22", "--word-weights expected-log --steps 5"}) {
    SCOPED_TRACE(flags);
    const std::string job = train(flags + " --overwrite -o ");
    EXPECT_EQ(succeed(job + "whole.h5")["topics_sharded"], false);
    for (const auto& [launch, threads] : {std::pair(sharded, "2"), {"mpi 3" + in_rounds, "1"}}) {
      EXPECT_EQ(succeed(launch + job + "m.h5 --threads " + threads)["topics_sharded"], true);
      expect_same_model("whole.h5", "m.h5");
    }
  }
}

TEST_F(ShardedTopics, ARunResumesOnOtherRanksAndInTheOtherLayout) {
  succeed(train("-o whole.h5"));
  succeed("mpi 2" + sharded + train("-o m.h5 --steps 17 --checkpoint-steps 5"));
  succeed(train("-o m.h5 --resume --steps 25"));
  succeed("mpi 3" + sharded + train("-o m.h5 --resume --resident no"));
  expect_same_model("whole.h5", "m.h5");
  EXPECT_TRUE(read_matrix("whole.h5", "/eta") == read_matrix("m.h5", "/eta"));
}

TEST_F(ShardedTopics, AnHdpMergesAndRetiresTheSameTopicsInEitherLayout) {
  const std::string three = "mpi 3" + in_rounds;
  for (const std::string flags : {"--batch 40 --start random", "--full-batch"}) {
    SCOPED_TRACE(flags);
    const std::string job = " infogeo hdp train c.h5 --device cpu --topics 40 --threads 1 " + flags + " -o ";
    const auto whole = succeed(job + "whole.h5 --overwrite --steps 60");
    EXPECT_EQ(whole["topics_sharded"], false);
    EXPECT_LT(whole["topics_in_use"],
              succeed(job + "m.h5 --overwrite --steps 60 --no-merges")["topics_in_use"]);
    EXPECT_EQ(succeed(three + job + "m.h5 --overwrite --steps 40")["topics_sharded"], true);
    succeed(sharded + job + "m.h5 --resume --steps 60");
    expect_same_model("whole.h5", "m.h5");
  }
}

TEST_F(ShardedTopics, TheSamplerGivesTheSameBitsInBlocksAndResumesInEitherLayout) {
  succeed(train("-o first.h5 --steps 9"));
  succeed("infogeo corpus generate -o new.h5 --documents 150 --terms 900 --length 40 --topics 8 --seed 3");
  const std::string two = "mpi 2" + sharded;
  const std::string three = "mpi 3" + in_rounds;
  for (const std::string flags : {"lda train new.h5 --topics 12 --validation c.h5 --allow-seen",
                                  "hdp train new.h5 --topics 40", "lda train new.h5 --from first.h5"}) {
    SCOPED_TRACE(flags);
    const std::string job = " infogeo " + flags + " --device cpu --method gibbs --threads 1 -o ";
    EXPECT_EQ(succeed(job + "whole.h5 --overwrite --sweeps 24")["topics_sharded"], false);
    EXPECT_EQ(succeed(three + job + "m.h5 --overwrite --sweeps 14")["topics_sharded"], true);
    succeed(job + "m.h5 --resume --sweeps 17");
    succeed(two + job + "m.h5 --resume --sweeps 24");
    expect_same_model("whole.h5", "m.h5");
    EXPECT_TRUE(read_matrix("whole.h5", "/eta") == read_matrix("m.h5", "/eta"));
  }
}

TEST_F(ShardedTopics, RanksThatWereGivenUnlikeRoomAgreeOnTheSamplersBlocks) {
  const std::string job = " infogeo lda train c.h5 --device cpu --topics 12 --sweeps 3 -o ";
  succeed(job + "whole.h5");
  succeed("mpi 2" + sharded +
          "sh -c 'INFOGEO_WEIGHT_CELLS=$((3000 + 4000 * ${OMPI_COMM_WORLD_RANK:-$PMI_RANK}))" + job +
          "m.h5 \"$@\"' sh");
  expect_same_model("whole.h5", "m.h5");
}

TEST_F(ShardedTopics, FullBatchesEarlierModelsAndStreamsAgreeToo) {
  succeed("infogeo corpus generate -o long.h5 --documents 33000 --terms 900 --length 3 --topics 8");
  succeed(train("-o first.h5 --steps 9"));
  const std::string two = "mpi 2" + sharded;
  for (const std::string flags :
       {"long.h5 --topics 5 --full-batch --steps 2", "long.h5 --from first.h5 --steps 4",
        "long.h5 --from first.h5 --online --topics 12 --kappa 0.3 --steps 4"}) {
    SCOPED_TRACE(flags);
    const std::string job = " infogeo lda train --device cpu --threads 1 --overwrite " + flags + " -o ";
    succeed(job + "whole.h5");
    succeed(two + job + "m.h5");
    expect_same_model("whole.h5", "m.h5");
  }
}

TEST_F(ShardedTopics, ARankMayOwnNoWordAndHaveNoDocument) {
  succeed("infogeo corpus generate -o c.h5 --overwrite --documents 2 --terms 2 --length 9 --topics 2");
  const std::string three = "mpi 3" + sharded;
  for (const std::string budget : {"--steps 25", "--sweeps 13"}) {
    const std::string job =
        " infogeo lda train c.h5 --device cpu --topics 2 --learn-eta --overwrite " + budget + " -o ";
    succeed(job + "whole.h5");
    succeed(three + job + "m.h5");
    expect_same_model("whole.h5", "m.h5");
  }
}

TEST_F(ShardedTopics, InferenceAndScoresAreThoseOfTheWholeModel) {
  succeed("infogeo corpus generate -o test.h5 --documents 61 --terms 900 --length 50 --topics 8");
  const std::string job = train("--steps 10 --validation test.h5 --overwrite -o m.h5");
  const std::string two = "mpi 2" + in_rounds;
  EXPECT_EQ(succeed(two + job)["validation"], succeed(job)["validation"]);
  const std::string eval = " infogeo topics eval m.h5 test.h5 --device cpu";
  EXPECT_EQ(succeed("mpi 3" + in_rounds + eval)["heldout_log_likelihood"],
            succeed(eval)["heldout_log_likelihood"]);
  for (const std::string method : {"collapsed", "mean-field"}) {
    const std::string infer =
        " infogeo topics infer m.h5 test.h5 --device cpu --overwrite --inference " + method;
    succeed(infer + " -o whole.h5");
    succeed(two + infer + " -o theta.h5");
    EXPECT_TRUE(read_matrix("whole.h5", "/result") == read_matrix("theta.h5", "/result"));
  }
}

TEST_F(ShardedTopics, AFailedWriteEndsTheJobAndKeepsTheLastCheckpoint) {
  succeed("mpi 2" + sharded + train("-o m.h5 --steps 5"));
  const std::string before = read_file("m.h5");
  const Outcome outcome =
      run("mpi 2" + sharded + with_fault("full-disk", 3) + train("-o m.h5 --resume --steps 9"));
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, testing::HasSubstr("No space left"));
  EXPECT_TRUE(read_file("m.h5") == before);
  EXPECT_THAT(files_here(), testing::ElementsAre("c.h5", "m.h5"));
}

TEST_F(ShardedTopics, TwentyThousandTopicsTrainResumeAndInfer) {
  succeed("infogeo corpus generate -o c.h5 --overwrite --documents 12 --terms 450 --length 30 --topics 3");
  const std::string job = " infogeo lda train c.h5 --device cpu --topics 20000 --batch 6 -o ";
  EXPECT_EQ(succeed(job + "straight.h5 --steps 3")["topics_sharded"], true);
  succeed("mpi 2" + job + "m.h5 --steps 2");
  succeed(job + "m.h5 --resume --steps 3");
  EXPECT_TRUE(read_matrix("straight.h5", "/state/totals") == read_matrix("m.h5", "/state/totals"));
  succeed("mpi 2 infogeo topics infer m.h5 c.h5 --device cpu -o theta.h5");
  const reference::Matrix theta = read_matrix("theta.h5", "/result");
  ASSERT_EQ(theta.back().size(), 20000U);
  EXPECT_NEAR(std::accumulate(theta.back().begin(), theta.back().end(), 0.0), 1, 1e-5);
}

}  // namespace
}  // namespace infogeo::test
