#include <cmath>
#include <map>
#include <numeric>
#include <random>

#include "drivers/commands/topics/training.hpp"
#include "engine/svi/striped_order.hpp"
#include "engine/topics/generate.hpp"
#include "tests/reference/dirichlet.hpp"
#include "tests/support/program.hpp"

namespace infogeo::test {
namespace {

using reference::Bag;
using reference::Matrix;
using reference::Vector;

class LdaTest : public InScratchFolder {
 protected:
  std::vector<Bag> generate(Index documents, Index terms, Index length, Index topics) {
    topics::generate_corpus({{"c.h5"}, documents, terms, length, topics}, runtime);
    settings.corpus = "c.h5";
    settings.topics = topics;
    return read_corpus("c.h5");
  }

  /// Lambda after this many steps in all.
  Matrix train(std::optional<Index> steps) {
    settings.run = {{"m.h5"}, true, steps};
    drivers::train_lda(settings, runtime);
    return read_matrix("m.h5", "/lambda");
  }

  Ranks ranks;
  Runtime runtime{ranks, {DeviceChoice::cpu, 2, 0, true}};
  drivers::LdaTrainSettings settings;
};

TEST_F(LdaTest, StepsMatchDenseSviInDoubles) {
  const std::vector<Bag> corpus = generate(40, 300, 20, 4);  // most words miss most batches
  settings.alpha = 0.5;
  settings.eta = 0.2;
  settings.fit = {0, 8};
  settings.svi = {10, 10, 0.2, 2};  // steps so large that the lazy decay is folded in twice
  for (const WordWeighting weights : {WordWeighting::expected_log, WordWeighting::posterior_mean}) {
    std::filesystem::remove("m.h5");
    settings.word_weights = weights;
    Matrix lambda = train(0);
    StripedOrder order(40, 40, 0);
    for (Index step = 0; step < 40; ++step) {
      const Matrix logs = weights == WordWeighting::expected_log ? reference::expected_log(lambda)
                                                                 : reference::log_posterior_mean(lambda);
      const double rate = std::pow(2.0 + static_cast<double>(step + 1), -0.2);
      for (Vector& topic : lambda) {
        for (double& value : topic) value = (1 - rate) * value + rate * 0.2;
      }
      for (Index position = step % 4 * 10; position < step % 4 * 10 + 10; ++position) {
        const Bag& document = corpus[order.at(step / 4, position).item];
        const Matrix counts = reference::fit_document(document, logs, Vector(4, 0.5), 8).counts;
        for (std::size_t i = 0; i < document.size(); ++i) {
          for (int k = 0; k < 4; ++k) lambda[k][document[i].first] += rate * 4 * counts[i][k];
        }
      }
    }
    const Matrix found = train(40);
    for (int k = 0; k < 4; ++k) {
      for (int v = 0; v < 300; ++v)
        ASSERT_NEAR(found[k][v], lambda[k][v], 2e-4 * lambda[k][v]) << name_of(weights);
    }
  }
}

TEST_F(LdaTest, TheFullBatchElboNeverFalls) {
  const std::vector<Bag> corpus = generate(60, 80, 40, 5);
  settings.alpha = 0.5;
  settings.eta = 0.1;
  settings.word_weights = WordWeighting::expected_log;
  settings.fit = {1e-6, 5000};
  settings.svi = {60, 25, 0, 0};
  Vector bounds;
  for (Index steps = 1; steps <= 25; ++steps)
    bounds.push_back(reference::elbo(corpus, train(steps), Vector(5, 0.5), 0.1));
  for (std::size_t i = 1; i < bounds.size(); ++i)
    EXPECT_GE(bounds[i], bounds[i - 1] - 1e-4) << "step " << i + 1;
  EXPECT_GT(bounds.back(), bounds.front() + 500);
}

TEST_F(LdaTest, AFullBatchInPiecesIsOneWholeStep) {
  generate(70000, 50, 6, 3);
  settings.learn_alpha = true;
  settings.svi = {70000, 3, 0};
  const Matrix whole = train(std::nullopt);
  const Matrix alpha = read_matrix("m.h5", "/alpha");
  const Matrix trace = read_matrix("m.h5", "/trace");
  std::filesystem::remove("m.h5");
  settings.svi = {std::nullopt, 3};
  settings.full_batch = true;
  const Matrix found = train(std::nullopt);
  for (int k = 0; k < 3; ++k) {
    for (int v = 0; v < 50; ++v) ASSERT_NEAR(found[k][v], whole[k][v], 1e-3 * whole[k][v]);
  }
  EXPECT_THAT(read_matrix("m.h5", "/alpha")[0], testing::Pointwise(testing::DoubleNear(1e-5), alpha[0]));
  EXPECT_THAT(read_matrix("m.h5", "/trace")[2], testing::Pointwise(testing::DoubleNear(1e-5), trace[2]));
}

TEST_F(LdaTest, AContinuedModelIsTheOldOnePlusTheNewCounts) {
  generate(200, 60, 20, 4);
  settings.learn_alpha = true;
  Matrix expected = train(30);
  const Vector alpha = read_matrix("m.h5", "/alpha")[0];
  std::filesystem::rename("m.h5", "old.h5");
  std::filesystem::remove("c.h5");
  const std::vector<Bag> fresh = generate(30, 60, 25, 4);
  settings.learn_alpha = false;
  settings.from = "old.h5";
  settings.full_batch = true;
  settings.fit = {0, 3};
  const Matrix logs = reference::log_posterior_mean(expected);
  for (const Bag& document : fresh) {
    const Matrix counts = reference::fit_document(document, logs, alpha, 3).counts;
    for (std::size_t i = 0; i < document.size(); ++i) {
      for (int k = 0; k < 4; ++k) expected[k][document[i].first] += counts[i][k];
    }
  }
  const Matrix found = train(1);
  for (int k = 0; k < 4; ++k)
    EXPECT_THAT(found[k], testing::Pointwise(testing::DoubleNear(0.02), expected[k]));
}

/// Topic k has the 20 words from 20 k on.
std::vector<Bag> draw_documents(const Vector& alpha) {
  std::mt19937 random(1);
  std::vector<Bag> documents(4000);
  for (Bag& document : documents) {
    Vector weights;
    for (const double shape : alpha)
      weights.insert(weights.end(), 20, std::gamma_distribution(shape)(random));
    std::discrete_distribution word(weights.begin(), weights.end());
    std::map<std::int32_t, std::int32_t> counts;
    for (int token = 0; token < 60; ++token) ++counts[word(random)];
    document.assign(counts.begin(), counts.end());
  }
  return documents;
}

TEST_F(LdaTest, LearnsAPlantedAlpha) {
  const Vector planted{0.05, 0.15, 0.45};
  write_ldac("c.ldac", draw_documents(planted));
  succeed("infogeo corpus import c.ldac -o c.h5");
  settings.corpus = "c.h5";
  settings.topics = 3;
  settings.learn_alpha = true;
  settings.svi = {200, 20, 0.6};
  train(std::nullopt);
  Vector found = read_matrix("m.h5", "/alpha")[0];
  std::ranges::sort(found);
  for (int k = 0; k < 3; ++k) EXPECT_NEAR(found[k], planted[k], 0.15 * planted[k]);
}

TEST_F(LdaTest, TheLearnedEtaIsAStationaryPointOfTheEvidence) {
  generate(300, 80, 40, 6);
  settings.learn_eta = true;
  settings.full_batch = true;
  settings.svi.epochs = 200;
  const Matrix lambda = train(89);  // the step of a review
  const Vector eta = read_matrix("m.h5", "/eta")[0];
  const double total = reference::sum_of(eta);
  EXPECT_GT(std::ranges::max(eta), 2 * std::ranges::min(eta));
  for (int v = 0; v < 80; ++v) {
    double rising = 0.5 / eta[v];  // the hyperprior is Gamma(1/2, 1/2 / 0.01), in log eta
    double falling = 0.5 / 0.01;
    for (const Vector& topic : lambda) {
      if (topic[v] > eta[v] + 0.1)  // traces do not count
        rising += reference::digamma(topic[v]) - reference::digamma(eta[v]);
      falling += reference::digamma(reference::sum_of(topic)) - reference::digamma(total);
    }
    EXPECT_NEAR(rising / falling, 1, 0.03) << v;
  }
}

TEST_F(LdaTest, RecoversPlantedTopics) {
  generate(3000, 1000, 127, 10);
  settings.topics = 15;
  settings.method = topics::Method::svi;
  const Vector planted = read_matrix("c.h5", "/planted/probabilities")[0];
  const auto norm = [](const Vector& x) {
    return std::sqrt(std::inner_product(x.begin(), x.end(), x.begin(), 0.0));
  };
  const auto recovered_from = [&](topics::Start start) {
    std::filesystem::remove("m.h5");
    settings.start = start;
    const Matrix lambda = train(std::nullopt);
    int recovered = 0;
    for (const Vector& words : read_matrix("c.h5", "/planted/words")) {
      double best = 0;
      for (const Vector& topic : lambda) {
        double dot = 0;
        for (std::size_t rank = 0; rank < words.size(); ++rank)
          dot += planted[rank] * topic[static_cast<int>(words[rank])];
        best = std::max(best, dot / norm(planted) / norm(topic));
      }
      recovered += best > 0.95 ? 1 : 0;
    }
    return recovered;
  };
  EXPECT_EQ(recovered_from(topics::Start::sampled), 10);
  EXPECT_GE(recovered_from(topics::Start::random), 6);  // local optima merge pairs: 6 to 10 over five seeds
  const Matrix trace = read_matrix("m.h5", "/trace");
  EXPECT_NEAR(trace.front()[3], -std::log(1000), 0.2);  // the start is nearly uniform
  EXPECT_GT(trace.back()[3], trace.front()[3] + 1.5);
}

TEST_F(LdaTest, GeneratedDocumentsAreLikeWikipedias) {
  generate(500, 7700, 127, 100);
  const CorpusSize size = CorpusFile("c.h5").measure();
  EXPECT_EQ(size.tokens, 500 * 127);
  EXPECT_NEAR(size.nonzeros / 500.0, 80, 5);
}

TEST_F(LdaTest, InferenceAndScoreMatchTheReference) {
  const std::vector<Bag> corpus = generate(50, 200, 60, 6);
  settings.word_weights = WordWeighting::expected_log;
  settings.eta = 0.1;
  const Matrix lambda = train(30);
  const Vector alpha(6, 1.0 / 6);
  const auto proportions = [&](const Bag& document, const Matrix& logs) {
    Vector theta = reference::fit_document(document, logs, alpha, 1000, 6e-6).gamma;
    const double sum = std::accumulate(theta.begin(), theta.end(), 0.0);
    for (double& share : theta) share /= sum;
    return theta;
  };

  succeed("infogeo topics infer m.h5 c.h5 -o theta.h5 --inference mean-field --device cpu");
  const Matrix theta = read_matrix("theta.h5", "/result");
  for (int d = 0; d < 50; ++d) {
    EXPECT_THAT(theta[d], testing::Pointwise(testing::DoubleNear(1e-4),
                                             proportions(corpus[d], reference::expected_log(lambda))));
  }

  topics::generate_corpus({{"unseen.h5"}, 50, 200, 9, 6}, runtime);
  const std::vector<Bag> unseen = read_corpus("unseen.h5");
  const Matrix log_beta = reference::log_posterior_mean(lambda);
  double log_likelihood = 0;
  for (int d = 0; d < 50; ++d) {
    const Vector shares = proportions(corpus[d], log_beta);
    for (const auto& [word, count] : unseen[d]) {
      double probability = 0;
      for (int k = 0; k < 6; ++k) probability += shares[k] * std::exp(log_beta[k][word]);
      log_likelihood += count * std::log(probability);
    }
  }
  const double score =
      succeed("infogeo topics eval m.h5 c.h5 --heldout unseen.h5 --inference mean-field --device cpu")
          ["heldout_log_likelihood"];
  EXPECT_NEAR(score, log_likelihood / 450, 1e-5);
}

}  // namespace
}  // namespace infogeo::test
