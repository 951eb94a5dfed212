#include <cmath>
#include <numbers>

#include "tests/support/made_models.hpp"
#include "tests/support/training.hpp"

namespace infogeo::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;

using TopicCompare = InScratchFolder;

TEST_F(TopicCompare, ErrorsAreThoseOfTheRatioEstimator) {
  MadeModel({{4, 2, 2}}).save("a.h5");
  MadeModel({{1, 2, 1}}).save("b.h5");
  make_corpus("seen.h5", "1 2:1\n1 2:1\n1 2:1\n1 2:1\n", 3);
  make_corpus("unseen.h5", "1 0:4\n0\n2 0:1 1:1\n1 1:2\n", 3);
  // In bits, a.h5 loses 4, 3 and 4 on 4, 2 and 2 tokens, and b.h5 loses 4, 0 and -2 more.
  const auto error = [](double x, double y, double z) {
    return std::numbers::ln2 * std::sqrt(1.5 * (x * x + y * y + z * z)) / 8;
  };
  const json result = succeed("infogeo topics compare b.h5 a.h5 --test seen.h5 --heldout unseen.h5");
  const json& best = result["models"][1];
  EXPECT_EQ(result["best"], "a.h5");
  EXPECT_NEAR(best["heldout_log_likelihood"], -11 * std::numbers::ln2 / 8, 1e-6);
  EXPECT_NEAR(best["standard_error"], error(4 - 5.5, 3 - 2.75, 4 - 2.75), 1e-6);
  EXPECT_NEAR(result["models"][0]["difference"], -2 * std::numbers::ln2 / 8, 1e-6);
  EXPECT_NEAR(result["models"][0]["difference_standard_error"], error(4 - 1, 0 - 0.5, -2 - 0.5), 1e-6);
  EXPECT_THAT(result["verdict"].get<std::string>(), HasSubstr("one other is within two standard errors"));

  const std::string eval = "infogeo topics eval a.h5 seen.h5 --heldout unseen.h5";
  EXPECT_EQ(succeed(eval)["standard_error"], best["standard_error"]);
  EXPECT_THAT(run(eval).out, HasSubstr("standard error 0.2089"));
}

TEST_F(TopicCompare, OneDocumentGivesNoError) {
  MadeModel({{4, 2, 2}}).save("=a.h5");
  MadeModel({{1, 1, 9}}).save("b.h5");
  make_corpus("c.h5", "2 0:1 1:1\n", 3);
  const json result = succeed("infogeo topics compare ./b.h5 =a.h5 --test c.h5 -o t.csv");
  EXPECT_TRUE(result["models"][0]["standard_error"].is_null());
  EXPECT_THAT(result["verdict"].get<std::string>(), HasSubstr("cannot say how surely"));
  EXPECT_THAT(read_file("t.csv"),
              testing::ContainsRegex("\n\"'=a.h5\",\"lda\",1,1,-[0-9.]+,,0,,-0.33333333,,\n"));
}

TEST_F(TopicCompare, CoherenceIsTheMeanNpmiOfTheTopicsInUse) {
  MadeModel model({{9, 8, 1, 1}, {1, 9, 8, 1}, {9, 1, 1, 8}});
  model.in_use = {1, 1, 0};
  model.save("m.h5");
  // Of the five documents with words, three hold w0, three w1 and two both. w1 and w2 never meet.
  make_corpus("c.h5", "2 0:5 1:1\n2 0:1 1:1\n2 0:1 2:1\n0\n1 1:7\n1 3:1\n", 4);
  const double expected = (std::log(0.4 / (0.6 * 0.6)) / -std::log(0.4) - 1) / 2;
  const auto coherence = [](const std::string& flags) {
    return succeed("infogeo topics compare m.h5 --top 2 " + flags)["models"][0]["coherence"].get<double>();
  };
  EXPECT_NEAR(coherence("--test c.h5"), expected, 1e-12);

  make_corpus("seen.h5", "1 0:5\n1 1:1\n1 0:1\n0\n1 1:7\n0\n", 4);
  make_corpus("unseen.h5", "1 1:1\n1 0:1\n1 2:1\n0\n0\n1 3:1\n", 4);
  EXPECT_NEAR(coherence("--test seen.h5 --heldout unseen.h5"), expected, 1e-12);

  std::string copies;  // more than are counted at once
  for (int i = 0; i < 2000; ++i) copies += "3 0:1 1:1 2:1\n1 3:1\n3 0:1 1:1 2:1\n";
  make_corpus("reference.h5", copies + "2 0:1 1:1\n", 4);
  const double nearly_always = std::log(4001 / 6001.0) / std::log(4000 / 6001.0);
  EXPECT_NEAR(coherence("--test c.h5 --reference reference.h5"), (1 + nearly_always) / 2, 1e-12);
}

TEST_F(TopicCompare, SimilarityIsTheCosineOfTheAngleAtTheBackground) {
  // The background is uniform, with the root (1, 1, 1, 1) / 2. So (1, 1, 0, 0) leaves it in the direction
  // (1, 1, -1, -1) / 2, and (1, 0, 0, 0) in the direction (3, -1, -1, -1) / sqrt(12).
  MadeModel({{1, 1, 0, 0}, {0, 0, 1, 1}}).save("two.h5");
  MadeModel other({{0, 0, 0, 1}, {1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}, {1, 1, 0, 0}});
  other.in_use = {1, 1, 1, 1, 0};
  other.save("four.h5");
  make_corpus("c.h5", "2 0:1 1:1\n2 0:1 1:2\n", 4);
  const std::string compare = "infogeo topics compare four.h5 two.h5 two.h5 --test c.h5";
  const json result = succeed(compare);
  EXPECT_EQ(result["models"][0]["model"], "hdp");
  EXPECT_EQ(result["models"][0]["topics"], 5);
  EXPECT_EQ(result["models"][0]["topics_in_use"], 4);
  const json& pairs = result["stability"];
  ASSERT_EQ(pairs.size(), 3U);
  EXPECT_EQ(pairs[0]["pairs"], 2);
  EXPECT_NEAR(pairs[0]["mean_similarity"], std::numbers::inv_sqrt3, 1e-9);
  EXPECT_EQ(pairs[0]["share_matched"], 0);
  EXPECT_EQ(succeed(compare + " --match 0.55")["stability"][0]["share_matched"], 1);
  EXPECT_NEAR(pairs[2]["mean_similarity"], 1, 1e-9);
  EXPECT_EQ(pairs[2]["share_matched"], 1);
}

TEST_F(TopicCompare, TheVerdictPrefersTheSmallerOfEquals) {
  MadeModel({{1, 1, 1, 1}}).save("one.h5");
  MadeModel({{99, 99, 1, 1}, {1, 1, 99, 99}}).save("two.h5");
  MadeModel({{6, 4, 5, 5}, {6, 4, 5, 5}}).save("tilted.h5");
  make_corpus("seen.h5", "1 1:9\n1 0:9\n1 2:9\n", 4);
  make_corpus("unseen.h5", "1 0:3\n1 1:2\n1 3:2\n", 4);
  const auto verdict = [](const std::string& model) {
    return run("infogeo topics compare one.h5 " + model + " --test seen.h5 --heldout unseen.h5").out;
  };
  EXPECT_THAT(verdict("two.h5"), HasSubstr("two.h5 (2 topics) scores best on these documents; more"));
  EXPECT_THAT(verdict("tilted.h5"),
              HasSubstr("tilted.h5 (2 topics) scores best, but one.h5 (1 topic) is smaller"));
}

TEST_F(TopicCompare, ScoresAreEvalsOnAnyRanksAndDevice) {
  succeed("infogeo corpus generate -o c.h5 --documents 200 --terms 300 --topics 4");
  succeed("infogeo lda train c.h5 -o a.h5 --topics 4 --steps 20");
  succeed("infogeo lda train c.h5 -o b.h5 --topics 7 --steps 20");
  const std::string compare =
      " infogeo topics compare a.h5 b.h5 --test c.h5 --allow-seen --split-seed 3 --device ";
  const json result = succeed(compare + "cpu");
  EXPECT_EQ(result["models"][1]["heldout_log_likelihood"],
            succeed("infogeo topics eval b.h5 c.h5 --allow-seen --split-seed 3 --device cpu")
                ["heldout_log_likelihood"]);
  EXPECT_EQ(succeed("mpi 3" + compare + "cpu"), result);

  if (!std::filesystem::exists(INFOGEO_TEST_MODULES "/libinfogeo_cuda_emulated.so")) return;
  const json on_gpu = succeed(with_gpus(1) + compare + "cuda");
  EXPECT_NEAR(on_gpu["stability"][0]["mean_similarity"], result["stability"][0]["mean_similarity"], 1e-9);
}

TEST_F(TopicCompare, WhatCannotBeComparedIsRefused) {
  MadeModel model({{1, 2, 3}});
  model.save("a.h5");
  model.vocabulary[1] = "other";
  model.save("b.h5");
  MadeModel({{1, 2, 3, 4}}).save("wide.h5");
  make_corpus("c.h5", "2 0:1 1:1\n", 3);
  make_corpus("wide-c.h5", "2 0:1 1:1\n", 4);
  const std::string compare = "infogeo topics compare a.h5 ";
  expect_refusal(compare + "b.h5 --test c.h5", {"a.h5 and b.h5 have different vocabularies", "id 1 is 'w1'"});
  expect_refusal(compare + "wide.h5 --test c.h5", {"3 terms and 4"});
  expect_refusal(compare + "--test c.h5 --reference wide-c.h5", {"wide-c.h5 does not have the vocabulary"});
  expect_refusal(compare + "--test c.h5 -o table.h5", {".csv"});
  expect_refusal(compare + "c.h5", {"--test is required"});
}

}  // namespace
}  // namespace infogeo::test
