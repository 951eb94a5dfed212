// Public corpora that the repository may not hold. These tests are skipped without them.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "tests/support/program.hpp"

namespace infogeo::test {
namespace {

class RealData : public InScratchFolder {
 protected:
  void SetUp() override {
    InScratchFolder::SetUp();
    if (data_file("topics/mix/vocab.txt").empty()) GTEST_SKIP() << "the corpora are not in $INFOGEO_DATA";
  }

  static nlohmann::json import_split(const std::string& name, const std::string& compression) {
    nlohmann::json size;
    for (const char* part : {"observed", "heldout", "train"}) {
      size =
          succeed(fmt::format("infogeo corpus import '{}' --vocabulary '{}' -o {}.h5",
                              data_file(fmt::format("topics/{0}/{0}.{1}.ldac{2}", name, part, compression)),
                              data_file("topics/" + name + "/vocab.txt"), part));
    }
    return size;
  }

  static double score(const std::string& corpus, const std::string& flags) {
    succeed("infogeo lda train -o m.h5 --overwrite " + corpus + " " + flags);
    return succeed("infogeo topics eval m.h5 observed.h5 --heldout heldout.h5")["heldout_log_likelihood"];
  }
};

TEST_F(RealData, ApScoresAboveThePeers) {
  const nlohmann::json size = import_split("ap", "");
  EXPECT_EQ(size["documents"], 2000);
  EXPECT_EQ(size["tokens"], 386376);
  EXPECT_GE(score("train.h5", "--epochs 5"), -8.00);
  EXPECT_NEAR(score("train.h5", "--topics 1 --batch 2000 --kappa 0"), -8.4425,
              1e-4);  // the unigram's, from NumPy
  EXPECT_NEAR(score("train.h5", "--topics 1"), -8.4425, 0.01);
}

TEST_F(RealData, TheHdpScoresAboveGensimOnAp) {
  import_split("ap", "");
  EXPECT_LT(succeed("infogeo hdp train train.h5 -o m.h5")["topics_in_use"], 300);
  EXPECT_GE(succeed("infogeo topics eval m.h5 observed.h5 --heldout heldout.h5")["heldout_log_likelihood"],
            -8.05);
}

TEST_F(RealData, ApStaysFiniteWithAThousandTopicsAndTinyPriors) {
  import_split("ap", "");
  const double found =
      score("train.h5", "--topics 1000 --alpha 0.001 --eta 0.001 --word-weights expected-log --epochs 1");
  EXPECT_TRUE(std::isfinite(found));
  for (const reference::Vector& step : read_matrix("m.h5", "/trace")) EXPECT_TRUE(std::isfinite(step[3]));
}

TEST_F(RealData, MixScoresAboveThePeersEvenSortedByTopic) {
  const nlohmann::json size = import_split("mix", ".xz");
  EXPECT_EQ(size["documents"], 52500);
  EXPECT_EQ(size["tokens"], 4329098);
  const double shuffled = score("train.h5", "--epochs 1");
  EXPECT_GE(shuffled, -7.26);

  succeed("infogeo topics infer m.h5 train.h5 -o theta.h5 --doc-tolerance 0.01");
  const reference::Matrix theta = read_matrix("theta.h5", "/result");
  const std::vector<reference::Bag> documents = read_corpus("train.h5");
  std::vector<std::vector<reference::Bag>> by_topic(100);
  for (std::size_t d = 0; d < documents.size(); ++d) {
    by_topic[std::ranges::max_element(theta[d]) - theta[d].begin()].push_back(documents[d]);
  }
  std::vector<reference::Bag> sorted;
  for (const auto& group : by_topic) sorted.insert(sorted.end(), group.begin(), group.end());
  write_ldac("sorted.ldac", sorted);
  succeed("infogeo corpus import sorted.ldac --like train.h5 -o sorted.h5");
  EXPECT_NEAR(score("sorted.h5", "--epochs 1"), shuffled, 0.03);
}

}  // namespace
}  // namespace infogeo::test
