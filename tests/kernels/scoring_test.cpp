#include "kernels/scoring.hpp"

#include <cmath>
#include <numeric>
#include <random>

#include "kernels/core/buffer.hpp"
#include "tests/kernels/backend.hpp"

namespace infogeo::test {
namespace {

using ScoringTest = Backend;

/// Spread over 18 powers of ten, as weights are.
std::vector<float> graded_values(Index size, unsigned seed) {
  std::mt19937 random(seed);
  std::vector<float> values(size);
  for (float& value : values) value = std::pow(10.0F, std::uniform_real_distribution<float>(-18, 0)(random));
  return values;
}

/// Documents of 0 to 300 entries, over words whose rows are in reverse order and have NaN as padding.
struct ScoredDocuments {
  static constexpr int terms = 307;

  explicit ScoredDocuments(Index count)
      : topics(count), rows(graded_values(terms * float_row_length(count), 1)) {
    for (int v = 0; v < terms; ++v) {
      row_of_word.push_back(terms - 1 - v);
      log_scales.push_back(-0.25F * static_cast<float>(v % 5));
      for (Index k = topics; k < float_row_length(topics); ++k) rows[v * float_row_length(topics) + k] = NAN;
    }
    for (const int entries : {1, 0, 7, 8, 9, 300}) {
      for (int i = 0; i < entries; ++i) {
        words.push_back((entries + 13 * i) % terms);
        counts.push_back(1 + i % 4 * 1000);
      }
      offsets.push_back(std::ssize(words));
    }
    theta = graded_values(size() * topics, 2);
  }

  Index size() const { return std::ssize(offsets) - 1; }

  /// Of the documents from `first` on.
  std::vector<double> scores(Device& device, Index first = 0) const {
    const Buffer<Index> sent_offsets(device, offsets);
    const Buffer<std::int32_t> sent_words(device, words);
    const Buffer<std::int32_t> sent_counts(device, counts);
    const Buffer<float> sent_rows(device, rows);
    const Buffer<float> sent_scales(device, log_scales);
    const Buffer<std::int32_t> places(device, row_of_word);
    const Buffer<float> sent_theta(device, theta);
    const Index chosen = size() - first;
    const Buffer<double> sums(device, std::vector<double>(chosen, NAN));
    device.topics().open_scoring()->log_likelihoods(
        {sent_offsets.view().slice(first, chosen + 1), sent_words.view(), sent_counts.view(), nullptr, 0.5F},
        {sent_rows.matrix(float_row_length(topics)), sent_scales.view(), places.view()},
        sent_theta.matrix(topics).slice(first, chosen), sums.view());
    return sums.to_host();
  }

  Index topics;
  std::vector<float> rows;
  std::vector<float> log_scales;
  std::vector<std::int32_t> row_of_word;
  std::vector<Index> offsets{0};
  std::vector<std::int32_t> words;
  std::vector<std::int32_t> counts;
  std::vector<float> theta;
};

TEST_P(ScoringTest, ProportionsAreGammaOverItsSum) {
  for (const auto& [documents, topics] : {std::pair(0, 3), {3, 1}, {8, 32}, {9, 33}, {20, 1001}}) {
    const std::vector<float> gamma = graded_values(documents * topics, 3);
    const Buffer<float> sent(device(), gamma);
    device().topics().open_scoring()->normalise(sent.matrix(topics));
    const std::vector<float> found = sent.to_host();
    for (int cell = 0; cell < documents * topics; ++cell) {
      const auto row = gamma.begin() + cell / topics * topics;
      const double expected = gamma[cell] / std::accumulate(row, row + topics, 0.0);
      ASSERT_NEAR(found[cell], expected, 6e-8 * expected) << topics << " topics, cell " << cell;
    }
  }
}

TEST_P(ScoringTest, ScoresAreThoseOfAPlainLoop) {
  for (const Index topics : {1, 31, 32, 33, 1001}) {
    const ScoredDocuments problem(topics);
    const std::vector<double> found = problem.scores(device());
    for (Index d = 0; d < problem.size(); ++d) {
      double expected = 0;
      for (Index i = problem.offsets[d]; i < problem.offsets[d + 1]; ++i) {
        const Index row = ScoredDocuments::terms - 1 - problem.words[i];
        double probability = 0;
        for (Index k = 0; k < topics; ++k) {
          probability += std::exp(double{problem.log_scales[row]}) * problem.theta[d * topics + k] *
                         problem.rows[row * float_row_length(topics) + k];
        }
        expected += 0.5 * problem.counts[i] * std::log(probability);
      }
      EXPECT_NEAR(found[d], expected, 1e-12 * std::abs(expected)) << topics << " topics, document " << d;
    }
  }
}

TEST_P(ScoringTest, AScoreDependsOnItsDocumentAlone) {
  const ScoredDocuments problem(70);
  const std::vector<double> all = problem.scores(*open(3));
  for (Index first = 0; first <= problem.size(); ++first)
    EXPECT_EQ(problem.scores(device(), first), std::vector(all.begin() + first, all.end()));
}

INSTANTIATE_TEST_SUITE_P(On, ScoringTest, testing::ValuesIn(Backend::all()), Backend::name);

}  // namespace
}  // namespace infogeo::test
