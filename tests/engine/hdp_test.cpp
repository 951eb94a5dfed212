#include <cmath>
#include <ranges>

#include "drivers/commands/topics/training.hpp"
#include "engine/svi/striped_order.hpp"
#include "engine/topics/detail/topic_merges.hpp"
#include "engine/topics/generate.hpp"
#include "engine/topics/model_file.hpp"
#include "kernels/cpu_device.hpp"
#include "tests/reference/dirichlet.hpp"
#include "tests/reference/hdp.hpp"
#include "tests/support/scratch.hpp"

namespace infogeo::test {
namespace {

using reference::Bag;
using reference::Matrix;
using reference::Vector;

class HdpTest : public InScratchFolder {
 protected:
  drivers::Report train(std::optional<Index> steps = std::nullopt) {
    settings.corpus = "c.h5";
    settings.run = {{"m.h5"}, true, steps};
    return drivers::train_hdp(settings, runtime);
  }

  Ranks ranks;
  Runtime runtime{ranks, {DeviceChoice::cpu, 2, 0, true}};
  drivers::HdpTrainSettings settings;
};

Vector implied_alpha(const Vector& uses, double omega, double concentration) {
  Vector alpha;
  double left = concentration;
  double later = reference::sum_of(uses);
  for (const double count : uses) {
    later -= count;
    alpha.push_back(alpha.size() + 1 == uses.size() ? left
                                                    : left * (1 + count) / (1 + count + omega + later));
    left -= alpha.back();
  }
  return alpha;
}

TEST_F(HdpTest, StepsMatchDenseSviInDoubles) {
  topics::generate_corpus({{"c.h5"}, 40, 100, 30, 3}, runtime);
  const std::vector<Bag> corpus = read_corpus("c.h5");
  settings.topics = 5;
  settings.doc_topics = 3;
  settings.alpha = 2;
  settings.omega = 1.5;
  settings.eta = 0.2;
  settings.fit = {0, 5};
  settings.svi = {10, 10, 0.6, 2};
  train(0);
  Matrix lambda = read_matrix("m.h5", "/lambda");
  Vector uses(5, 40.0 / 5);
  StripedOrder order(40, 40, 0);
  constexpr Index steps = 8;
  for (Index step = 0; step < steps; ++step) {
    const Matrix logs = reference::log_posterior_mean(lambda);
    const Vector alpha = implied_alpha(uses, 1.5, 2);
    const Vector log_corpus_weights = reference::expected_log_sticks(uses, 1.5);
    const double rate = std::pow(2.0 + static_cast<double>(step + 1), -0.6);
    for (int k = 0; k < 5; ++k) {
      uses[k] *= 1 - rate;
      for (double& value : lambda[k]) value = (1 - rate) * value + rate * 0.2;
    }
    for (Index position = step % 4 * 10; position < step % 4 * 10 + 10; ++position) {
      const Bag& document = corpus[order.at(step / 4, position).item];
      Vector tokens = reference::fit_document(document, logs, alpha, 5).gamma;
      for (int k = 0; k < 5; ++k) tokens[k] -= alpha[k];
      reference::StickState state = reference::start_sticks(tokens, 3, 0.5);
      reference::break_sticks(state, document, logs, log_corpus_weights, 2, 5, -1);
      for (int k = 0; k < 5; ++k) {
        uses[k] += rate * 4 * state.uses[k];
        for (std::size_t i = 0; i < document.size(); ++i)
          lambda[k][document[i].first] += rate * 4 * state.counts[i][k];
      }
    }
  }
  train(steps);
  const Matrix found = read_matrix("m.h5", "/lambda");
  const Vector alpha = implied_alpha(uses, 1.5, 2);
  EXPECT_THAT(read_matrix("m.h5", "/alpha")[0], testing::Pointwise(testing::DoubleNear(1e-4), alpha));
  for (int k = 0; k < 5; ++k) {
    for (int v = 0; v < 100; ++v) ASSERT_NEAR(found[k][v], lambda[k][v], 1e-3 * lambda[k][v]);
  }
}

TEST_F(HdpTest, FindsHowManyTopicsWerePlanted) {
  for (const Index planted : {5, 12}) {
    std::filesystem::remove("m.h5");
    topics::generate_corpus({{"c.h5", true}, 3000, 1000, 100, planted}, runtime);
    settings.topics = 60;
    const Index in_use = train().json["topics_in_use"];
    EXPECT_GE(in_use, planted);
    EXPECT_LE(in_use, planted + 5);
    const topics::ModelFile model("m.h5");
    EXPECT_EQ(std::ranges::count(model.in_use(), true), in_use);
    double share = 0;
    for (const topics::TopicSummary& topic : topics::summarise_topics(model, 1) | std::views::take(planted))
      share += topic.share;
    EXPECT_GT(share, 0.95);
  }
}

TEST(SparseRows, TheCellsAreTheSameHoweverManyAreListedAtOnce) {
  const std::vector<float> matrix{0, 0, 0, 5, 0, 6, 7, 8, 9, 0, 0, 0, 0, 4, 1};
  for (const Index at_once : {1, 2, 3, 5, 100}) {
    const topics::SparseRows rows(*cpu::open_device(1), {matrix.data(), {5, 3}}, {1, 1, 1}, at_once);
    std::vector<std::pair<Index, float>> found;
    for (Index row = 0; row < rows.size(); ++row) {
      for (const auto& [column, value] : rows[row]) found.emplace_back(3 * row + column, value);
    }
    EXPECT_EQ(found, (std::vector<std::pair<Index, float>>{{3, 5}, {5, 6}, {6, 7}, {7, 8}, {8, 9}, {13, 4}}));
  }
}

/// Four topics over 40 words, of which the first three have words of their own.
class MergeTest : public testing::Test {
 protected:
  MergeTest() {
    ageing.advance(1, 100);
    for (int v = 0; v < 30; ++v) {
      const int topic = v / 10;
      mass[v * 16 + topic] = static_cast<float>(300 - 10 * topic + v % 10);
    }
  }

  std::vector<std::pair<Index, Index>> merges() const {
    const topics::LearnedCounts counts(*cpu::open_device(1), {mass.data(), {40, 16}}, 1, 4, ageing);
    std::vector<std::pair<Index, Index>> pairs;
    for (const auto& [from, into] : topics::find_merges(counts, 40, 0.01, documents, Vector(4, 0.25), ranks))
      pairs.emplace_back(from, into);
    return pairs;
  }

  Ranks ranks;
  topics::Ageing ageing{{100, 40, 1000, 10000}, {}, 4, true};
  std::vector<float> mass = std::vector<float>(Index{40} * 16);
  std::vector<topics::TokensByTopic> documents;
};

TEST_F(MergeTest, ACopyJoinsItsOriginalButAVariantStays) {
  EXPECT_THAT(merges(), testing::IsEmpty());
  for (int v = 10; v < 20; ++v) mass[v * 16 + 3] = 100;
  EXPECT_THAT(merges(), testing::ElementsAre(std::pair<Index, Index>{3, 1}));
  for (int v = 30; v < 35; ++v) mass[v * 16 + 3] = 100;
  EXPECT_THAT(merges(), testing::IsEmpty());
}

TEST_F(MergeTest, HalvesThatAlwaysComeTogetherJoin) {
  for (int d = 0; d < 20; ++d) documents.push_back({{0, 30.0 + d % 3}, {2, 20.0 - d % 2}});
  EXPECT_THAT(merges(), testing::ElementsAre(std::pair<Index, Index>{2, 0}));
  for (int d = 0; d < 20; ++d) documents[d] = {{0, d % 2 == 0 ? 48.0 : 2.0}, {2, d % 2 == 0 ? 2.0 : 48.0}};
  EXPECT_THAT(merges(), testing::IsEmpty());
}

}  // namespace
}  // namespace infogeo::test
