#include <cmath>
#include <cstring>
#include <numeric>

#include "tests/support/program.hpp"

namespace infogeo::test {
namespace {

using reference::Matrix;
using reference::Vector;
using testing::HasSubstr;

double sum(const Vector& values) { return std::accumulate(values.begin(), values.end(), 0.0); }

class Topics : public InScratchFolder {
 protected:
  static void import(const std::string& name, const std::string& counts,
                     const std::string& words = "a\nb\nc\n") {
    write_file("in.ldac", counts);
    write_file("v.txt", words);
    succeed("infogeo corpus import in.ldac --vocabulary v.txt -o " + name);
  }
};

TEST_F(Topics, EmptyDocumentsKeepTheirRowsAndGetThePrior) {
  import("c.h5", "1 0:2\n0\n1 1:3\n");
  // With a batch of 1, some batches hold only the empty document.
  EXPECT_EQ(succeed("infogeo lda train c.h5 -o m.h5 --topics 4 --batch 1 --alpha 0.25")["empty_documents"],
            1);
  EXPECT_EQ(succeed("infogeo topics infer m.h5 c.h5 -o theta.h5")["empty_documents"], 1);
  const Matrix theta = read_matrix("theta.h5", "/result");
  ASSERT_EQ(theta.size(), 3U);
  EXPECT_EQ(theta[1], Vector(4, 0.25));
  for (const Vector& row : theta) EXPECT_NEAR(sum(row), 1, 1e-6);
  import("empty.h5", "0\n0\n");
  expect_refusal("infogeo lda train empty.h5 -o none.h5", {"every document of empty.h5 is empty"});
  expect_refusal("infogeo topics eval m.h5 c.h5 --allow-seen", {"two distinct words"});
}

TEST_F(Topics, OneTopicIsTheSmoothedUnigram) {
  import("c.h5", "2 0:6 1:1\n2 0:2 1:1\n");
  import("seen.h5", "1 0:1\n");
  import("unseen.h5", "2 1:3 2:1\n");
  const double expected = (3 * std::log(2.01 / 10.03) + std::log(0.01 / 10.03)) / 4;
  succeed("infogeo lda train c.h5 -o m.h5 --topics 1");
  const std::string eval = "infogeo topics eval m.h5 seen.h5 --heldout unseen.h5";
  EXPECT_NEAR(succeed(eval)["heldout_log_likelihood"].get<double>(), expected, 1e-3);
  EXPECT_THAT(run(eval).out, HasSubstr("nats per word (higher is better)"));
  expect_refusal("infogeo topics eval m.h5 c.h5 --heldout unseen.h5", {"2 documents", "has 1"});
}

TEST_F(Topics, AModelKnowsItsVocabulary) {
  import("c.h5", "2 0:6 1:1\n");
  import("other.h5", "2 0:6 1:1\n", "a\nx\nc\n");
  succeed("infogeo lda train c.h5 -o m.h5 --topics 2");
  expect_refusal("infogeo topics infer m.h5 other.h5 -o theta.h5",
                 {"other.h5", "id 1 is 'x'", "--like m.h5"});
  expect_refusal("infogeo topics eval m.h5 other.h5", {"does not have the vocabulary"});
}

TEST_F(Topics, AWordFirstMetLateIsLearnedUnderTinyPriors) {
  std::string counts;
  for (int d = 0; d < 99; ++d) counts += "2 0:3 1:2\n";
  import("c.h5", counts + "2 0:1 2:50\n");
  for (const std::string weights : {"posterior-mean", "expected-log"}) {
    // A first step of size 1 leaves the word with eta alone.
    succeed(
        "infogeo lda train c.h5 -o m.h5 --overwrite --topics 1000 --alpha 0.001 --eta 0.001 --batch 2 --tau "
        "0 "
        "--kappa 1 --epochs 1 --word-weights " +
        weights);
    Vector by_word(3, -1000 * 0.001);
    for (const Vector& topic : read_matrix("m.h5", "/lambda"))
      std::ranges::transform(by_word, topic, by_word.begin(), std::plus());
    // Steps of 1/t average the batches, so each word ends with its count in the corpus.
    EXPECT_THAT(by_word, testing::Pointwise(testing::DoubleNear(0.01), Vector{298, 198, 50})) << weights;
  }
}

TEST_F(Topics, TheSplitDependsOnItsOwnSeedAlone) {
  succeed("infogeo corpus generate -o c.h5 --documents 60 --terms 100 --topics 4");
  succeed("infogeo lda train c.h5 -o m.h5 --topics 4");
  const nlohmann::json first = succeed("infogeo topics eval m.h5 c.h5 --allow-seen");
  EXPECT_NEAR(first["heldout_tokens"].get<double>(), 60 * 127 / 2.0, 400);
  EXPECT_EQ(succeed("infogeo topics eval m.h5 c.h5 --allow-seen --seed 5"), first);
  EXPECT_NE(succeed("infogeo topics eval m.h5 c.h5 --allow-seen --split-seed 5"), first);
}

TEST_F(Topics, GeneratedLengthsAreLogNormal) {
  // So many equally likely words that a document's entries are its tokens.
  succeed(
      "infogeo corpus generate -o c.h5 --documents 4000 --terms 500000 --zipf 0 --length 100 --length-spread "
      "1");
  const Vector offsets = read_matrix("c.h5", "/counts/indptr")[0];
  double mean = 0;
  double square = 0;
  for (std::size_t d = 0; d < 4000; ++d) {
    mean += std::log(offsets[d + 1] - offsets[d]) / 4000;
    square += std::pow(std::log(offsets[d + 1] - offsets[d]), 2) / 4000;
  }
  EXPECT_NEAR(mean, std::log(100) - 0.5, 0.05);
  EXPECT_NEAR(square - mean * mean, 1, 0.08);
}

TEST_F(Topics, ShowListsTheMostProbableWordsAsText) {
  import("c.h5", "3 0:1 1:5 2:3\n", "plain\n=cmd()\nbell\a,\"x\"\n");
  succeed("infogeo lda train c.h5 -o m.h5 --topics 1 --kappa 0 --eta 1");
  const nlohmann::json topic = succeed("infogeo topics show m.h5 --top 2 -o words.csv")["topics"][0];
  EXPECT_EQ(topic["words"][0], "=cmd()");
  EXPECT_EQ(
      read_file("words.csv"),
      "topic,share,rank,word,probability\n0,1,1,\"'=cmd()\",0.5\n0,1,2,\"bell\a,\"\"x\"\"\",0.333333\n");
  EXPECT_THAT(run("infogeo topics show m.h5").out, HasSubstr("100.0%  =cmd() bell\\x07,\"x\" plain\n"));
}

TEST_F(Topics, ProportionsGoToNpyAndCsvToo) {
  write_file("d.dict", "cat cat dog\nbird\n");
  write_file("d.index", "-first\tA\tM\nsecond\tM\tF\n");
  succeed("infogeo corpus import d.index -o c.h5");
  succeed("infogeo lda train c.h5 -o m.h5 --topics 2");
  for (const std::string name : {"t.h5", "t.npy", "t.csv.gz"})
    succeed("infogeo topics infer m.h5 c.h5 -o " + name);
  const Matrix theta = read_matrix("t.h5", "/result");
  EXPECT_EQ(succeed("infogeo info t.h5")["datasets"]["/document_ids"][0], 2);

  const std::string npy = read_file("t.npy");
  ASSERT_EQ(npy.size(), 128U + 16);
  EXPECT_THAT(npy, HasSubstr("'shape': (2, 2)"));
  float last = 0;
  std::memcpy(&last, &npy[128 + 12], sizeof last);
  EXPECT_EQ(last, theta[1][1]);

  const std::string csv = run("gzip -dc t.csv.gz").out;
  EXPECT_THAT(csv, testing::StartsWith("document,id,topic_0,topic_1\n0,\"'-first\","));
  EXPECT_EQ(std::stof(csv.substr(csv.rfind(',') + 1)), theta[1][1]);
  expect_refusal("infogeo topics infer m.h5 c.h5 -o t.xlsx", {".xlsx", ".csv"});
}

TEST_F(Topics, TheStatedLimitsHold) {
  const auto expect_usable = [](const std::string& corpus, int topics) {
    succeed("infogeo corpus generate -o c.h5 --overwrite --topics 5 " + corpus);
    succeed("infogeo lda train c.h5 -o m.h5 --overwrite --steps 2 --doc-iterations 20 --topics " +
            std::to_string(topics));
    succeed("infogeo topics infer m.h5 c.h5 -o t.h5 --overwrite --doc-iterations 20");
    for (const Vector& row : read_matrix("t.h5", "/result")) EXPECT_NEAR(sum(row), 1, 1e-5) << corpus;
  };
  expect_usable("--documents 20 --terms 300", 65536);
  expect_usable("--documents 3 --terms 1000000 --length 1000000 --zipf 0.5", 4);
}

TEST_F(Topics, VeryManyTopicsAreSampledOnlyOnRequest) {
  succeed("infogeo corpus generate -o c.h5 --topics 5 --documents 256 --terms 20 --length 3");
  const std::string train = "infogeo lda train c.h5 -o m.h5 --overwrite --topics 8193";
  EXPECT_EQ(succeed(train + " --sweeps 13")["method"], "gibbs");
  EXPECT_EQ(succeed(train)["method"], "svi");
}

}  // namespace
}  // namespace infogeo::test
