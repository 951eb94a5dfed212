#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "tests/kernels/backend.hpp"
#include "tests/kernels/topic_problem.hpp"

namespace infogeo::test {
namespace {

using reference::Matrix;
using reference::Vector;

constexpr WordWeighting weightings[] = {WordWeighting::posterior_mean, WordWeighting::expected_log};

double sum(const Vector& values) { return std::accumulate(values.begin(), values.end(), 0.0); }

std::int64_t tokens_in(const std::vector<Bag>& documents) {
  std::int64_t tokens = 0;
  for (const Bag& document : documents) {
    for (const auto& [word, count] : document) tokens += count;
  }
  return tokens;
}

/// NaN if either side has one.
double distance(const Vector& a, const Vector& b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0, std::plus(),
                               [](double x, double y) { return std::abs(x - y); });
}

std::vector<Bag> documents_of(const TopicProblem& problem, const std::vector<Index>& sizes) {
  std::vector<Bag> documents;
  documents.reserve(sizes.size());
  for (const Index entries : sizes) documents.push_back(problem.document(entries, documents.size()));
  return documents;
}

/// After one iteration, exactly `live` topics stay, spread over all K. The others have their mass on a last
/// word, which the document lacks.
struct SparseProblem : TopicProblem {
  SparseProblem(Index topics, Index live, Index entries) : TopicProblem(topics, entries + 1, 1e-3) {
    for (Vector& topic : mass) topic[entries] = 0x1p40;
    for (Index i = 0; i < live; ++i) {
      const Index k = topics - 1 - i * topics / live;
      mass[k][entries] = 0;
      alpha[k] = 0.5;
    }
    std::erase_if(bag = document(entries + 1, 0), [=](const auto& entry) { return entry.first == entries; });
    iterations = 3;
  }

  Bag bag;
};

class TopicKernelTest : public Backend {
 protected:
  /// Gamma, the counts and the log likelihood, each to `tolerance` per token.
  void expect_reference(const TopicProblem& problem, const std::vector<Bag>& documents,
                        double tolerance = 2e-5) {
    const Index topics = std::ssize(problem.alpha);
    SCOPED_TRACE(testing::Message() << "K = " << topics << ", alpha = " << problem.alpha[0]);
    ProblemOnDevice on_device(device(), problem);
    const Matrix gamma = on_device.gamma(documents);
    const std::int64_t tokens = tokens_in(documents);
    const float scale = fixed_point_scale(tokens);
    const std::vector<std::int64_t> counts = on_device.counts(documents, scale);

    const Matrix log_weights = problem.log_weights();
    Vector expected(counts.size() - 1);
    double log_likelihood = 0;
    for (std::size_t d = 0; d < documents.size(); ++d) {
      const auto length = static_cast<double>(tokens_in({documents[d]}));
      const reference::Fit fit = reference::fit_document(
          documents[d], log_weights, problem.alpha, problem.iterations, problem.tolerance_per_token * length);
      EXPECT_LE(distance(gamma[d], fit.gamma), tolerance * length + 2e-7 * sum(problem.alpha))
          << documents[d].size() << " entries";
      log_likelihood += fit.log_likelihood;
      for (std::size_t i = 0; i < documents[d].size(); ++i) {
        const Index row = on_device.row_of(documents[d][i].first);
        for (Index k = 0; k < topics; ++k) expected[row * count_row_length(topics) + k] += fit.counts[i][k];
      }
    }
    Vector found(counts.begin(), counts.end() - 1);
    for (double& count : found) count /= scale;
    EXPECT_LE(distance(found, expected), tolerance * tokens);
    EXPECT_NEAR(counts.back() * (worst_log_likelihood / static_cast<double>(scale)), log_likelihood,
                tolerance * tokens);
  }

  /// The postings of one document stand for the very integers that `counts` gives.
  void expect_postings(const TopicProblem& problem, const Bag& document, Index live) {
    const Index topics = std::ssize(problem.alpha);
    ProblemOnDevice on_device(device(), problem);
    std::vector<std::int64_t> left = on_device.counts({document}, 0x1p30F);
    const Buffer<Posting> entries(device(), std::ssize(document));
    const Buffer<Share> shares(device(), topics);
    const Buffer<std::uint32_t> used(device(), std::vector<std::uint32_t>{7});
    const Buffer<std::int64_t> log_likelihood(device(), 1);
    device().topics().expected_counts(on_device.upload({document}), on_device.weights(), on_device.fit(),
                                      {.log_likelihood = log_likelihood.view().data,
                                       .scale = 0x1p30F,
                                       .postings = {entries.view(), shares.view(), used.view().data}});
    ASSERT_EQ(used.to_host()[0], live);
    const View<float, 2> table = on_device.weights().rows;
    std::vector<float> weights(table.size());
    device().read(weights.data(), table.data, table.bytes());
    const std::vector<Share> stored = shares.to_host();
    for (const Posting& entry : entries.to_host()) {
      const Index row = on_device.row_of(entry.word);
      for (std::uint32_t s = entry.first_share; s < entry.last_share; ++s) {
        const auto [k, scaled_theta] = stored.at(s);
        left[row * count_row_length(topics) + k] -=
            std::llrint(scaled_theta * weights[row * table.extents[1] + k] * entry.ratio);
      }
    }
    left.back() -= log_likelihood.to_host()[0];
    EXPECT_EQ(std::ranges::count(left, 0), std::ssize(left));
  }

  /// Each shape is K, the live topics and the entries.
  void expect_sparse_fits(const std::vector<std::array<Index, 3>>& shapes) {
    for (const auto& [topics, live, entries] : shapes) {
      SCOPED_TRACE(testing::Message() << live << " live topics, " << entries << " entries");
      const SparseProblem problem(topics, live, entries);
      expect_reference(problem, {problem.bag});
      if (!device().is_host()) expect_postings(problem, problem.bag, live);
    }
  }
};

TEST_P(TopicKernelTest, CollapsedInferenceMatchesTheReference) {
  for (const Index topics : {1, 5, 33, 130, 65536}) {
    const TopicProblem problem(topics, topics < 1000 ? 60 : 4, topics == 5 ? 1e-4 : 0.1);
    ProblemOnDevice on_device(device(), problem);
    const std::vector<Bag> documents =
        documents_of(problem, topics < 1000 ? std::vector<Index>{7, 0, 1, 40, 3} : std::vector<Index>{3});
    Buffer<float> gamma(device());
    device().topics().infer_collapsed(on_device.upload(documents), on_device.weights(), on_device.fit().alpha,
                                      3, gamma.resize(std::ssize(documents), topics));
    const std::vector<float> found = gamma.to_host();
    for (Index d = 0; d < std::ssize(documents); ++d) {
      EXPECT_LE(distance({found.begin() + d * topics, found.begin() + (d + 1) * topics},
                         reference::fit_collapsed(documents[d], problem.log_weights(), problem.alpha, 3)),
                (2e-4 + 1e-8 * topics) * static_cast<double>(1 + tokens_in({documents[d]})))
          << "K = " << topics << ", document " << d;
    }
  }
}

TEST_P(TopicKernelTest, WeightsMatchTheReference) {
  for (const Index topics : {1, 15, 16, 17, 33, 100}) {
    for (const double eta : {0.001, 0.05, 20.0}) {
      for (const WordWeighting weighting : weightings) {
        TopicProblem problem(topics, 70, 0.1, eta);
        problem.weighting = weighting;
        for (Vector& topic : problem.mass) topic[5] = 0;  // a word that no batch has had yet
        const Matrix expected = problem.log_weights();
        const Matrix found = ProblemOnDevice(device(), problem).log_weights();
        for (Index v = 0; v < 70; ++v) {
          double largest = -HUGE_VAL;
          for (Index k = 0; k < topics; ++k) largest = std::max(largest, expected[k][v]);
          for (Index k = 0; k < topics; ++k) {
            const double floored = std::max(expected[k][v], largest + std::log(least_weight));
            ASSERT_NEAR(found[k][v], floored, 1e-6 * (2 + std::abs(floored)))
                << topics << " topics, eta " << eta;
          }
        }
      }
    }
  }
}

TEST_P(TopicKernelTest, FitMatchesTheReferenceForEveryDocumentSize) {
  // Both sides of each block size of the GPU's register kernels, and of the CPU's vectors and tiles.
  std::vector<Index> sizes = {0, 1, 3, 4, 5, 300};
  for (const Index edge : {8, 16, 24, 32, 40, 48, 64, 80, 96, 128, 192, 256})
    sizes.insert(sizes.end(), {edge, edge + 1});
  for (const Index topics : {100, 200}) {
    const TopicProblem problem(topics, 300, 0.01);
    expect_reference(problem, documents_of(problem, sizes));
  }
}

TEST_P(TopicKernelTest, FitMatchesTheReferenceForEveryNumberOfTopics) {
  for (const Index topics : {1, 2, 7, 16, 17, 32, 33, 64, 65, 128, 129, 256, 257, 1000}) {
    for (const double alpha : {0.02, 1.5}) {  // most topics drop out, or none
      TopicProblem problem(topics, 260, alpha);
      problem.iterations = 3;
      expect_reference(
          problem,
          documents_of(problem, topics <= 257 ? std::vector<Index>{0, 2, 37, 260} : std::vector<Index>{0, 9}),
          2e-5 + 1e-8 * topics);  // without SIMD, a float adds up all K terms in a row
    }
  }
}

TEST_P(TopicKernelTest, FitMatchesTheReferenceUpToTheMostTopics) {
  // Both sides of each size of the GPU's teams, and of one and two blocks' worth of topics.
  for (const Index topics : {512, 513, 1024, 1025, 2048, 2049, 4096, 4097, 8192, 8193, 16384, 16385, 65536}) {
    for (const double alpha : {0.02, 1.5}) {
      const Index entries = topics < 1000 ? 50 : 9;
      TopicProblem problem(topics, entries + 1, alpha);
      problem.iterations = 2;
      expect_reference(problem, documents_of(problem, {entries}), 2e-5 + 1e-8 * topics);
    }
  }
  expect_sparse_fits({{max_topics, 40, 9}});
}

TEST_P(TopicKernelTest, ShortDocumentsFinishOnTheirLiveTopics) {
  // Both sides of the most topics and the most weights that one warp of a GPU takes.
  expect_sparse_fits(
      {{100, 32, 64}, {100, 33, 64}, {100, 16, 252}, {100, 16, 253}, {200, 32, 96}, {200, 33, 96}});
}

TEST_P(TopicKernelTest, LongDocumentsFinishOnTheirLiveTopics) {
  // On a GPU, the weights are in shared memory in the first of each pair, and not all in the second.
  expect_sparse_fits({{100, 53, 400}, {100, 54, 400}, {400, 53, 400}, {400, 54, 400}});
  expect_sparse_fits({{400, 100, 400}, {400, 101, 400}});  // they are gathered at a quarter of the topics
  expect_sparse_fits({{2100, 512, 21}, {2100, 513, 21}});  // the most topics in shared memory
  expect_sparse_fits({{40, 10, 1024}, {40, 10, 1025}});    // the most words in one tile of columns
}

TEST_P(TopicKernelTest, FitsDocumentsWhoseLiveWeightsHaveNoRoom) {
  // On a GPU the first just fits. The others are gathered in each iteration, up to an eighth of the topics.
  expect_sparse_fits({{40, 5, 7164}, {40, 5, 7165}, {40, 6, 7165}, {4096, 512, 1064}});
}

TEST_P(TopicKernelTest, FitMatchesTheReferenceForEveryNumberOfTiles) {
  TopicProblem problem(30, 16385, 1.5);
  problem.iterations = 2;
  for (const Index edge : {1023, 1535, 8191, 16384})
    expect_reference(problem, documents_of(problem, {edge, edge + 1}));
}

TEST_P(TopicKernelTest, ALongDocumentHasTheSameBitsWholeOrSplit) {
  // A GPU splits only its first few long documents, and those only for some sweeps. These stop before the
  // last such sweep, go on after it, or drop most of their topics.
  const int copies = device().is_host() || device().name().ends_with("(emulated)") ? 5 : 70;
  for (const auto& [live, tolerance] : {std::pair{60, 0.2F}, {60, 0.0F}, {7, 0.0F}}) {
    SparseProblem problem(60, live, 1540);
    problem.iterations = 8;
    problem.tolerance_per_token = tolerance;
    expect_reference(problem, {problem.bag});
    ProblemOnDevice on_device(device(), problem);
    std::vector<std::int64_t> expected = on_device.counts({problem.bag}, 0x1p30F);
    for (std::int64_t& count : expected) count *= copies;
    EXPECT_TRUE(on_device.counts(std::vector(copies, problem.bag), 0x1p30F) == expected);
  }
}

TEST_P(TopicKernelTest, FitMatchesTheReferenceWithTextbookWeightsAndUnequalAlpha) {
  for (const Index topics : {20, 300}) {
    TopicProblem problem(topics, 300, 0, 0.1);
    problem.weighting = WordWeighting::expected_log;
    for (Index k = 0; k < topics; ++k) problem.alpha[k] = 0.05 * static_cast<double>(1 + k % 13);
    expect_reference(problem, documents_of(problem, {0, 1, 20, 70, 300}));
  }
}

TEST_P(TopicKernelTest, FitStopsAtTheTolerance) {
  for (const Index topics : {100, 300}) {
    TopicProblem problem(topics, 300, 0.1);
    problem.iterations = 200;
    problem.tolerance_per_token = 0.01F;
    expect_reference(problem, documents_of(problem, {5, 30, 60, 280}));
  }
}

TEST_P(TopicKernelTest, DroppingFaintTopicsChangesNothingThatMatters) {
  for (const Index topics : {100, 300}) {
    TopicProblem problem(topics, 300, 0.01);
    problem.iterations = 15;
    problem.negligible_theta = 1e-6F;
    expect_reference(problem, documents_of(problem, {5, 30, 60, 280}), 1e-4);
  }
}

TEST_P(TopicKernelTest, DroppingTopicsMakesRoomForOthers) {
  // On a GPU the gathered weights overflow shared memory at first, and move into it as topics go.
  TopicProblem problem(1000, 300, 0.002);
  problem.iterations = 10;
  problem.negligible_theta = 1e-6F;
  expect_reference(problem, documents_of(problem, {120, 300}), 1e-4);
}

TEST_P(TopicKernelTest, DroppedTopicsCostNoFlops) {
  for (const Index entries : {70, 400}) {
    const SparseProblem problem(100, 8, entries);
    const Buffer<std::int64_t> flops(device(), std::vector<std::int64_t>{0});
    ProblemOnDevice(device(), problem).counts({problem.bag}, 1, flops.view().data);
    EXPECT_EQ(flops.to_host()[0], 4 * entries * (100 + 8 + 8));
  }
}

TEST_P(TopicKernelTest, FitsAMillionTokens) {
  // With 16 topics, 262,144 entries are the most that the CPU copies into columns.
  TopicProblem problem(16, device().name().ends_with("(emulated)") ? 20000 : 270000, 0.1);
  problem.iterations = 2;
  std::vector<Bag> documents =
      documents_of(problem, {std::ssize(problem.mass[0]), std::ssize(problem.mass[0]) * 9 / 10, 512, 513});
  documents[0][0].second = 1'000'000;
  expect_reference(problem, documents);
}

TEST_P(TopicKernelTest, CountsOfBillionsDoNotOverflow) {
  for (const Index topics : {3, 300}) {
    const TopicProblem problem(topics, 4, 0.1);
    const Bag huge = {{0, 1'000'000'000}, {2, INT32_MAX}};
    expect_reference(problem, {huge, huge, huge, {{1, 1}}});
  }
}

TEST_P(TopicKernelTest, StaysFiniteWhereExpDigammaUnderflows) {
  for (const Index topics : {100, 1000}) {
    for (const double prior : {1e-3, 1e-9}) {
      TopicProblem problem(topics, 40, prior, prior);
      problem.weighting = WordWeighting::expected_log;
      problem.iterations = 12;
      for (Vector& topic : problem.mass) topic[7] = 0;
      const std::vector<Bag> documents = {{{7, 1}}, {{7, 1}, {3, 5000}}, problem.document(40, 1), {}};
      ProblemOnDevice on_device(device(), problem);
      const Matrix gamma = on_device.gamma(documents);
      for (std::size_t d = 0; d < documents.size(); ++d) {
        const double expected = topics * prior + tokens_in({documents[d]});
        EXPECT_NEAR(sum(gamma[d]), expected, 1e-5 * expected);
      }
      const float scale = fixed_point_scale(tokens_in(documents));
      const std::vector<std::int64_t> counts = on_device.counts(documents, scale);
      const auto late_word = counts.begin() + on_device.row_of(7) * count_row_length(topics);
      const double occurrences = 2 + std::ranges::find(documents[2], 7, &Bag::value_type::first)->second;
      EXPECT_NEAR(std::accumulate(late_word, late_word + topics, 0.0) / scale, occurrences, 1e-4);
      EXPECT_LT(counts.back(), 0);
    }
  }
}

TEST_P(TopicKernelTest, CountsHaveTheSameBitsHoweverTheBatchIsSplit) {
  for (const Index topics : {50, 300}) {
    TopicProblem problem(topics, 280, 0.02);
    problem.iterations = 6;
    problem.tolerance_per_token = 0.02F;
    std::vector<Bag> documents =
        documents_of(problem, {280, 0, 3, 40, 17, 90, 1, 33, 12, 5, 64, 2, 20, 270, 7, 9, 30, 4});
    const float scale = fixed_point_scale(tokens_in(documents));
    const std::vector<std::int64_t> whole = ProblemOnDevice(device(), problem).counts(documents, scale);

    const std::unique_ptr<Device> threaded = open(3);
    ProblemOnDevice parts(*threaded, problem);
    std::ranges::reverse(documents);
    std::vector<std::int64_t> sums = parts.counts({documents.begin(), documents.begin() + 1}, scale);
    for (const std::vector<Bag>& part :
         {std::vector<Bag>(documents.begin() + 1, documents.end()), std::vector<Bag>()}) {
      std::ranges::transform(sums, parts.counts(part, scale), sums.begin(), std::plus());
    }
    EXPECT_TRUE(sums == whole);
  }
}

TEST_P(TopicKernelTest, ALargeBatchAddsUpExactly) {
  // At this K the CPU collects 1,024 documents a round.
  TopicProblem problem(device().is_host() ? 8192 : 10, 6, 0.001);
  problem.iterations = 1;
  const std::unique_ptr<Device> threaded = open(2);
  ProblemOnDevice on_device(*threaded, problem);
  const Bag document = problem.document(2, 0);
  std::vector<std::int64_t> expected = on_device.counts({document}, 0x1p30F);
  for (std::int64_t& count : expected) count *= 1030;
  EXPECT_TRUE(on_device.counts(std::vector(1030, document), 0x1p30F) == expected);
}

TEST_P(TopicKernelTest, FlopsAreCountedForEachIterationEntryAndTopic) {
  TopicProblem problem(20, 400, 0.5);
  problem.iterations = 3;
  const Buffer<std::int64_t> flops(device(), std::vector<std::int64_t>{7});
  ProblemOnDevice(device(), problem).counts(documents_of(problem, {0, 5, 40, 300}), 1, flops.view().data);
  EXPECT_EQ(flops.to_host()[0], 7 + 4 * 3 * 345 * 20);
}

TEST_P(TopicKernelTest, AddCountsTouchesOnlyItsWords) {
  for (const Index topics : {1, 8, 33, 100, 65536}) {
    const Index rows = topics < 1000 ? 600 : 6;
    const TopicProblem problem(topics, rows * 7 / 6, 0.1);
    const std::unique_ptr<Device> threaded = open(2);
    const ProblemOnDevice on_device(*threaded, problem);
    const double gain = 0.3 / 0x1p35;
    Matrix expected = problem.mass;
    std::vector<std::int64_t> counts(rows * count_row_length(topics));
    for (Index row = 0; row < rows; ++row) {
      for (Index k = 0; k < topics; ++k) {
        const std::int64_t count = (row * 7 + k * 3) % 5 * ((std::int64_t{1} << 38) + row);
        counts[row * count_row_length(topics) + k] = count;
        expected[k][on_device.row_of(row)] += gain * static_cast<double>(count);
      }
    }
    const Buffer<std::int64_t> sent(*threaded, counts);
    threaded->topics().add_counts(sent.matrix(count_row_length(topics)), on_device.words().slice(0, rows),
                                  gain, on_device.topics());
    const Matrix found = on_device.mass();
    const std::vector<double> totals = on_device.totals();
    for (Index k = 0; k < topics; ++k) {
      EXPECT_LE(distance(found[k], expected[k]), 1e-7 * sum(expected[k]));
      EXPECT_NEAR(totals[k], sum(expected[k]), 1e-12 * sum(expected[k]));
    }
  }
}

TEST_P(TopicKernelTest, RescaleMultipliesAndFlushesWhatVanishes) {
  TopicProblem problem(37, 900, 0.1);
  problem.mass[3][4] = 0x1p-58;
  const ProblemOnDevice on_device(device(), problem);
  device().topics().rescale(on_device.topics(), 0.125);
  Matrix expected = problem.mass;
  for (Vector& topic : expected) {
    for (double& mass : topic) mass /= 8;
  }
  expected[3][4] = 0;
  EXPECT_TRUE(on_device.mass() == expected);
  EXPECT_DOUBLE_EQ(on_device.totals()[36], sum(expected[36]));
}

INSTANTIATE_TEST_SUITE_P(On, TopicKernelTest, testing::ValuesIn(Backend::all()), Backend::name);

}  // namespace
}  // namespace infogeo::test
