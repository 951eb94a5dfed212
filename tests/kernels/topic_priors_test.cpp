#include <cmath>

#include "tests/kernels/backend.hpp"
#include "tests/kernels/topic_problem.hpp"
#include "tests/reference/dirichlet.hpp"
#include "tests/reference/hdp.hpp"

namespace infogeo::test {
namespace {

using reference::Matrix;
using reference::Vector;

struct StickCase {
  int sticks = 20;
  int iterations = 4;
  float least_tokens = 0.5;
  float concentration = 1;
  float tolerance_per_token = 0;
};

struct StickSums {
  Matrix counts;  // [K][V]
  Vector uses;
  double log_likelihood = 0;
};

std::vector<float> as_floats(const Matrix& rows) {
  std::vector<float> values;
  for (const Vector& row : rows) values.insert(values.end(), row.begin(), row.end());
  return values;
}

double length_of(const Bag& document) {
  double tokens = 0;
  for (const auto& [word, count] : document) tokens += count;
  return tokens;
}

class TopicPriorTest : public Backend {
 protected:
  static constexpr float scale = 0x1p30F;

  StickSums stick_sums(const TopicProblem& problem, const std::vector<Bag>& documents, const Matrix& gamma,
                       const Vector& log_corpus_weights, const StickCase& how) {
    const Index topics = std::ssize(problem.alpha);
    const Index terms = std::ssize(problem.mass[0]);
    const Index length = count_row_length(topics);
    ProblemOnDevice on_device(device(), problem);
    const Buffer<float> gammas(device(), as_floats(gamma));
    const Buffer<float> logs(device(), as_floats({log_corpus_weights}));
    const Buffer<std::int64_t> result(device(), std::vector<std::int64_t>(terms * length + 1 + topics, -7));
    std::int64_t* start = result.view().data;
    device().topics().stick_counts(
        on_device.upload(documents), on_device.weights(),
        {gammas.matrix(topics), on_device.fit().alpha, logs.view(), how.sticks, how.concentration,
         how.least_tokens, how.iterations, how.tolerance_per_token},
        {{start, {terms, length}}, start + terms * length, scale}, {start + terms * length + 1, {topics}});
    const std::vector<std::int64_t> sums = result.to_host();
    StickSums found{Matrix(topics, Vector(terms)), Vector(topics),
                    static_cast<double>(sums[terms * length]) * worst_log_likelihood / scale};
    for (Index k = 0; k < topics; ++k) {
      found.uses[k] = static_cast<double>(sums[terms * length + 1 + k]) / use_scale;
      for (Index v = 0; v < terms; ++v)
        found.counts[k][v] = static_cast<double>(sums[on_device.row_of(v) * length + k]) / scale;
    }
    return found;
  }

  void expect_reference_sticks(const TopicProblem& problem, const std::vector<Index>& sizes,
                               const StickCase& how) {
    const Index topics = std::ssize(problem.alpha);
    SCOPED_TRACE(testing::Message() << "K = " << topics << ", T = " << how.sticks);
    std::vector<Bag> documents;
    documents.reserve(sizes.size());
    for (const Index entries : sizes) documents.push_back(problem.document(entries, documents.size()));
    const Matrix gamma = ProblemOnDevice(device(), problem).gamma(documents);
    Vector corpus_uses(topics);
    for (Index k = 0; k < topics; ++k) corpus_uses[k] = static_cast<double>(k * 7 % 5);
    // The reference takes K^2 steps for these.
    const Vector log_corpus_weights =
        topics < 1000 ? reference::expected_log_sticks(corpus_uses, 30) : Vector(topics, -11);

    StickSums error = stick_sums(problem, documents, gamma, log_corpus_weights, how);
    const Matrix log_weights = problem.log_weights();
    double tokens = 0;
    for (std::size_t d = 0; d < documents.size(); ++d) {
      if (documents[d].empty()) continue;
      Vector start(topics);
      for (Index k = 0; k < topics; ++k)
        start[k] = static_cast<float>(gamma[d][k]) - static_cast<float>(problem.alpha[k]);
      reference::StickState state = reference::start_sticks(start, how.sticks, how.least_tokens);
      reference::break_sticks(state, documents[d], log_weights, log_corpus_weights, how.concentration,
                              how.iterations, how.tolerance_per_token * length_of(documents[d]));
      tokens += length_of(documents[d]);
      error.log_likelihood -= state.log_likelihood;
      for (Index k = 0; k < topics; ++k) {
        error.uses[k] -= state.uses[k];
        for (std::size_t i = 0; i < documents[d].size(); ++i)
          error.counts[k][documents[d][i].first] -= state.counts[i][k];
      }
    }
    double count_error = 0;
    for (Index k = 0; k < topics; ++k) {
      EXPECT_NEAR(error.uses[k], 0, 2e-3);
      for (const double difference : error.counts[k]) count_error += std::abs(difference);
    }
    EXPECT_LE(count_error, 1e-4 * tokens);
    EXPECT_NEAR(error.log_likelihood, 0, 1e-4 * tokens);
  }
};

TEST(ReferenceSticks, MatchTheClosedForm) {
  // Beta(1, 2) and then Beta(2, 3), whose digammas differ by harmonic sums.
  const Vector first = reference::expected_log_sticks({0, 1}, 1);
  const Vector second = reference::expected_log_sticks({1, 2}, 1);
  EXPECT_NEAR(first[0], -3.0 / 2, 1e-14);
  EXPECT_NEAR(first[1] + second[0], -19.0 / 12, 1e-14);
  EXPECT_NEAR(first[1] + second[1], -13.0 / 12, 1e-14);
}

TEST_P(TopicPriorTest, SticksMatchTheReferenceForEveryDocumentSize) {
  expect_reference_sticks(TopicProblem(40, 300, 0.05), {0, 1, 2, 15, 16, 17, 127, 128, 129, 256, 300}, {});
}

TEST_P(TopicPriorTest, SticksMatchTheReferenceForEveryTruncation) {
  for (const auto& [topics, sticks] : {std::pair{1, 1}, {5, 1}, {5, 5}, {33, 7}, {300, 33}, {100, 64}})
    expect_reference_sticks(TopicProblem(topics, 150, 0.1, 2), {3, 40, 150}, {sticks, 3, 0.1F, 2.5F});
  expect_reference_sticks(TopicProblem(max_topics, 4, 0.1, 2), {3}, {5, 3, 0.1F, 2.5F});
}

TEST_P(TopicPriorTest, SticksMatchTheReferenceWithTextbookWeightsAndAnEarlyStop) {
  TopicProblem problem(12, 90, 0.1, 0.3);
  problem.weighting = WordWeighting::expected_log;
  expect_reference_sticks(problem, {5, 30, 90}, {8, 1});
  expect_reference_sticks(problem, {5, 30, 90}, {8, 50, 0, 0.5F, 0.02F});
}

TEST_P(TopicPriorTest, SticksOnEqualTopicsTakeTheFirstOnes) {
  const TopicProblem problem(70, 30, 0.25);
  const StickSums found =
      stick_sums(problem, {problem.document(20, 0)}, {Vector(70, 1.25)}, Vector(70, -4), {3, 1});
  Vector expected(70);
  expected[0] = expected[1] = expected[2] = 1;
  EXPECT_EQ(found.uses, expected);
}

TEST_P(TopicPriorTest, TheFullBatchElboOfTheSticksNeverFalls) {
  constexpr int topics = 6;
  TopicProblem problem(topics, 40, 0.25, 0.3);
  problem.weighting = WordWeighting::expected_log;
  problem.decay = 1;
  std::vector<Bag> documents;
  for (unsigned d = 0; d < 8; ++d) documents.push_back(problem.document(12, d));
  const Matrix gamma = ProblemOnDevice(device(), problem).gamma(documents);
  Vector uses(topics, 1);
  Vector bounds;
  for (int step = 0; step < 8; ++step) {
    const Vector log_corpus_weights = reference::expected_log_sticks(uses, 1);
    double bound = -reference::sticks_divergence(uses, 1);
    for (const Vector& topic : problem.lambda())
      bound -= reference::dirichlet_divergence(topic, Vector(topic.size(), problem.eta));
    for (std::size_t d = 0; d < documents.size(); ++d) {
      Vector start = gamma[d];
      for (double& tokens : start) tokens -= 0.25;
      reference::StickState state = reference::start_sticks(start, topics, 0);
      reference::break_sticks(state, documents[d], problem.log_weights(), log_corpus_weights, 1, 60, -1);
      bound += state.bound;
    }
    bounds.push_back(bound);
    const StickSums sums = stick_sums(problem, documents, gamma, log_corpus_weights, {topics, 60, 0});
    problem.mass = sums.counts;
    uses = sums.uses;
  }
  for (std::size_t i = 1; i < bounds.size(); ++i) EXPECT_GE(bounds[i], bounds[i - 1] - 1e-3) << "step " << i;
  EXPECT_GT(bounds.back(), bounds.front() + 100);
}

TEST_P(TopicPriorTest, DirichletSumsMatchTheReference) {
  for (const auto& [topics, alpha] : {std::pair{3, 2.0}, {40, 0x1p-5}, {300, 0x1p-20}, {65536, 0x1p-16}}) {
    const Index terms = topics < 1000 ? 200 : 7;
    TopicProblem problem(topics, terms, alpha);
    problem.alpha[1] *= 4;
    const std::vector<Bag> documents{{},
                                     problem.document(7, 1),
                                     problem.document(terms * 3 / 10, 2),
                                     problem.document(terms, 3),
                                     problem.document(1, 4)};
    ProblemOnDevice on_device(device(), problem);
    const Matrix gamma = on_device.gamma(documents);

    const Index cells = terms * count_row_length(topics);
    const Buffer<float> kept(device(), std::ssize(documents) * topics);
    const Buffer<std::int64_t> counts(device(), cells + 1);
    device().topics().expected_counts(on_device.upload(documents), on_device.weights(), on_device.fit(),
                                      {{counts.view().data, {terms, count_row_length(topics)}},
                                       counts.view().data + cells,
                                       scale,
                                       nullptr,
                                       kept.matrix(topics)});
    EXPECT_EQ(kept.to_host(), as_floats(gamma));
    EXPECT_EQ(counts.to_host(), on_device.counts(documents, scale));

    const Buffer<std::int64_t> sums(device(), std::vector<std::int64_t>(topics + 1, -7));
    device().topics().dirichlet_sums(kept.matrix(topics), on_device.fit().alpha, sums.view());
    const std::vector<std::int64_t> found = sums.to_host();
    for (int k = 0; k <= topics; ++k) {
      const auto part = [&](const Vector& row) { return k < topics ? row[k] : reference::sum_of(row); };
      double expected = 0;
      for (const Vector& row : gamma)
        expected +=
            part(problem.alpha) * (reference::digamma(part(row)) - reference::digamma(part(problem.alpha)));
      EXPECT_NEAR(static_cast<double>(found[k]) / use_scale, expected, 1e-5 * (1 + expected)) << k;
    }
  }
}

TEST_P(TopicPriorTest, WeightsTakeInEachWordsEtaAndInheritedCounts) {
  for (const WordWeighting weighting : {WordWeighting::posterior_mean, WordWeighting::expected_log}) {
    TopicProblem problem(19, 50, 0.1, 1.5);
    problem.weighting = weighting;
    const TopicProblem earlier(20, 50, 0.1);
    ProblemOnDevice on_device(device(), problem);
    const ProblemOnDevice inherited(device(), earlier);
    std::vector<float> eta(50);
    Matrix lambda = problem.lambda();
    for (int v = 0; v < 50; ++v) {
      eta[v] = v % 2 == 0 ? 0.5F : 2.5F;
      for (int k = 0; k < 19; ++k) lambda[k][v] += eta[v] - 1.5 + earlier.mass[k][v];
    }
    const Buffer<float> word_eta(device(), eta);
    Topics topics = on_device.topics();
    topics.word_eta = word_eta.view().data;
    topics.inherited = inherited.topics().mass.data;
    topics.inherited_totals = inherited.topics().totals.data;
    device().topics().weigh_words(topics, on_device.words(), weighting, on_device.weights());

    const Matrix found = on_device.log_weights();
    const Matrix expected = weighting == WordWeighting::posterior_mean ? reference::log_posterior_mean(lambda)
                                                                       : reference::expected_log(lambda);
    for (int k = 0; k < 19; ++k) {
      for (int v = 0; v < 50; ++v) ASSERT_NEAR(found[k][v], expected[k][v], 2e-5);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(On, TopicPriorTest, testing::ValuesIn(Backend::all()), Backend::name);

}  // namespace
}  // namespace infogeo::test
