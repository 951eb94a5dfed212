// The HDP and LDA's options keep the guarantees of a long job.

#include "engine/io/hdf5.hpp"
#include "tests/support/training.hpp"

namespace infogeo::test {
namespace {

using testing::HasSubstr;

class TopicModels : public Training {
 protected:
  void SetUp() override {
    Training::SetUp();
    succeed("infogeo corpus generate -o all.h5 --documents 1403 --terms 900 --length 40 --topics 8");
    succeed("infogeo corpus split all.h5 -o rest.h5 --test part.test.h5 --test-documents 100");
    succeed("infogeo corpus split rest.h5 -o c.h5 --overwrite --test part.train.h5 --test-documents 100");
  }

  /// Every number of the two files is the same.
  static void expect_same_numbers(const std::string& a, const std::string& b) {
    const std::vector<std::string> names = Hdf5File::open(a).dataset_names();
    EXPECT_EQ(names, Hdf5File::open(b).dataset_names());
    for (const std::string& name : names)
      EXPECT_TRUE(name == "/vocabulary" || read_matrix(a, name) == read_matrix(b, name)) << name;
  }

  /// `job` takes over 30 steps, so that reviews fall on both sides of a resume.
  static void expect_same_however_run(const std::string& job) {
    succeed(job + " -o one.h5 --threads 1");
    for (const std::string& command :
         {job + " --threads 3 --resident no", "mpi 3" + job + " --checkpoint-steps 7"}) {
      SCOPED_TRACE(command);
      succeed(command + " -o other.h5 --overwrite");
      expect_same_numbers("one.h5", "other.h5");
    }
    succeed("mpi 2" + job + " -o resumed.h5 --steps 3");
    for (const char* limit : {" --steps 20", " --steps 29", ""})
      succeed(job + " -o resumed.h5 --resume" + limit);
    expect_same_numbers("one.h5", "resumed.h5");
  }

  const std::string hdp =
      " infogeo hdp train c.h5 --device cpu --topics 40 --batch 100 --epochs 6 --kappa 0.6";
};

TEST_F(TopicModels, TheHdpDoesNotDependOnRanksThreadsOrResumes) {
  expect_same_however_run(hdp + " --validation part.test.h5");
  EXPECT_LT(succeed("infogeo info one.h5")["topics_in_use"], 40);
}

TEST_F(TopicModels, NorDoLearnedPriors) { expect_same_however_run(train("--learn-alpha --learn-eta")); }

TEST_F(TopicModels, NorDoesAFullBatch) {
  expect_same_however_run(" infogeo hdp train c.h5 --device cpu --topics 16 --full-batch --epochs 32");
}

TEST_F(TopicModels, NorDoesAContinuedModelWhichNeedsTheOldOneNoMore) {
  succeed("infogeo lda train part.test.h5 -o old.h5 --topics 12 --learn-eta");
  expect_same_however_run(train("--from old.h5 --learn-alpha"));
  succeed(train("--from old.h5 --learn-alpha -o m.h5 --steps 5"));
  std::filesystem::remove("old.h5");
  succeed(train("--from old.h5 --learn-alpha -o m.h5 --resume"));
  expect_same_numbers("one.h5", "m.h5");
}

TEST_F(TopicModels, NorDoesTheNextPartOfAStream) {
  succeed("infogeo hdp train part.test.h5 -o old.h5 --online --topics 40 --kappa 0.6 --batch 20");
  expect_same_however_run(hdp + " --online --from old.h5");
  expect_refusal("infogeo hdp train c.h5 -o new.h5 --online --from old.h5",
                 {"--topics was 40 and is now 300"});
  expect_refusal(train("-o new.h5 --online --from old.h5"), {"comes from 'hdp train'"});
  expect_refusal(hdp + " -o new.h5 --from old.h5", {"only with --online"});
}

TEST_F(TopicModels, AStreamTakesTheStepsOfOneRun) {
  const std::string job = "infogeo lda train c.h5 --device cpu --topics 6 --batch 1203 ";
  succeed(job + "--epochs 2 -o whole.h5");
  succeed(job + "--online -o first.h5");
  succeed(job + "--online --from first.h5 --total-documents 1203 -o same.h5");
  EXPECT_EQ(read_matrix("same.h5", "/lambda"), read_matrix("whole.h5", "/lambda"));
  succeed(job + "--online --from first.h5 --allow-seen -o twice.h5");
  const auto mass = [](const std::string& model) {
    double sum = 0;
    for (const auto& topic : read_matrix(model, "/lambda")) {
      for (const double lambda : topic) sum += lambda - 0.01;
    }
    return sum;
  };
  EXPECT_NEAR(mass("twice.h5") / mass("whole.h5"), 2, 1e-5);
}

TEST_F(TopicModels, AnHdpSaysWhichTopicsItUsesAndEveryReaderTakesIt) {
  const nlohmann::json result = succeed(hdp + " -o m.h5");
  const int used = result["topics_in_use"];
  EXPECT_EQ(result["topics"], 40);
  EXPECT_GT(succeed(hdp + " -o unmerged.h5 --no-merges")["topics_in_use"], used);
  const std::string shown = run("infogeo topics show m.h5").out;
  EXPECT_EQ(std::ranges::count(shown, '%'), used);
  EXPECT_THAT(shown, HasSubstr("Not in use: " + std::to_string(40 - used)));
  EXPECT_EQ(succeed("infogeo topics infer m.h5 c.h5 -o theta.h5")["topics"], 40);
  succeed(train("-o lda.h5 --topics 8"));
  const auto score = [](const std::string& model) -> double {
    return succeed("infogeo topics eval " + model + " c.h5 --allow-seen")["heldout_log_likelihood"];
  };
  EXPECT_GT(score("m.h5"), score("lda.h5") - 0.05);
  succeed("infogeo topics report m.h5 c.h5 -o report.html");
}

TEST_F(TopicModels, ValidationGivesTheScoreOfEvalAndLeavesTrainingAlone) {
  const nlohmann::json scores =
      succeed(train("-o m.h5 --validation part.test.h5 --validate-every 26"))["validation"];
  ASSERT_EQ(scores.size(), 3);
  EXPECT_EQ(scores[2]["step"], 78);
  EXPECT_EQ(scores[2]["documents"], 6 * 1203);
  EXPECT_NEAR(scores[2]["heldout_log_likelihood"],
              succeed("infogeo topics eval m.h5 part.test.h5")["heldout_log_likelihood"], 1e-4);
  succeed(train("-o plain.h5"));
  expect_same_model("m.h5", "plain.h5");

  const nlohmann::json retiring =
      succeed(hdp + " -o h.h5 --omega 500 --validation part.test.h5 --validate-every 78");
  EXPECT_LT(retiring["topics_in_use"], 40);
  EXPECT_NEAR(retiring["validation"][0]["heldout_log_likelihood"],
              succeed("infogeo topics eval h.h5 part.test.h5")["heldout_log_likelihood"], 1e-4);
}

TEST_F(TopicModels, TrainingStopsWhenTheScoreStallsAndGoesOnWithMorePatience) {
  const std::string job =
      endless("--validation part.test.h5 --validate-every 2 --min-gain 0.01 --resume --patience ");
  const nlohmann::json result = succeed(job + "3");
  EXPECT_EQ(result["stop_reason"], "patience");
  EXPECT_EQ(result["complete"], true);
  const reference::Matrix scores = read_matrix("m.h5", "/validation");
  ASSERT_GT(scores.size(), 4);
  for (std::size_t i = scores.size() - 3; i < scores.size(); ++i)
    EXPECT_LE(scores[i][2], scores[scores.size() - 4][2] + 0.01);
  EXPECT_EQ(succeed(job + "3")["steps"], result["steps"]);
  EXPECT_GE(succeed("mpi 2" + job + "5")["steps"], result["steps"].get<int>() + 4);
}

TEST_F(TopicModels, ContradictionsAreRefused) {
  succeed("infogeo corpus generate -o foreign.h5 --documents 20 --terms 50");
  succeed(train("-o m.h5 --steps 12 --validation part.test.h5"));
  expect_refusal(hdp + " -o m.h5 --resume", {"comes from 'lda train'"});
  expect_refusal(hdp + " -o new.h5 --doc-topics 65", {"--doc-topics", "1 to 64"});
  expect_refusal(train("-o m.h5 --resume --validation part.train.h5"), {"other content than part.test.h5"});
  expect_refusal(train("-o m.h5 --resume --validation part.test.h5 --alpha 2"), {"--alpha was 0.08"});
  expect_refusal(train("-o new.h5 --patience 2"), {"need --validation"});
  expect_refusal("mpi 2" + train("-o new.h5 --validation foreign.h5"),
                 {"foreign.h5 does not have the vocabulary of c.h5"});
  expect_refusal(train("-o new.h5 --full-batch"), {"--batch, --kappa and --tau do not go"});
  expect_refusal(train("-o new.h5 --from m.h5 --topics 5"), {"--topics is 5, but m.h5 has 12"});
  expect_refusal(train("-o new.h5 --from m.h5 --eta 1"), {"--from takes the priors"});
  expect_refusal(train("-o m.h5 --overwrite --from m.h5"), {"both an input and the output"});
  expect_refusal("infogeo lda train foreign.h5 -o new.h5 --from m.h5", {"--like m.h5"});
  succeed(hdp + " -o h.h5 --steps 1");
  expect_refusal("infogeo lda train c.h5 -o new.h5 --from h.h5", {"a model of 'lda train'"});
  succeed("infogeo corpus generate -o short.h5 --documents 20 --terms 1");
  expect_refusal(
      "infogeo lda train short.h5 -o new.h5 --validation short.h5 --allow-seen --validate-every 1000",
      {"two distinct words"});
}

}  // namespace
}  // namespace infogeo::test
