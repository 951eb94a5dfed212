#include "engine/topics/detail/topic_merges.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/maths/special.hpp"
#include "engine/topics/detail/topic_column.hpp"

namespace infogeo::topics {
namespace {

/// The logarithm of prior (prior + 1) ... (prior + count - 1).
double log_rising(double prior, double count) { return log_gamma(prior + count) - log_gamma(prior); }

/// The sparse rows that `row_of` gives, by topic.
std::vector<TopicColumn> columns_of(Index topics, Index rows, const auto& row_of) {
  std::vector<TopicColumn> columns(topics);
  for (std::int32_t row = 0; row < rows; ++row) {
    for (const auto& [topic, count] : row_of(row)) columns[topic].add(row, static_cast<float>(count));
  }
  return columns;
}

class MergeSearch {
 public:
  MergeSearch(const LearnedCounts& counts, double eta, std::span<const TokensByTopic> documents,
              std::span<const double> alpha)
      : count_(counts.topics()),
        eta_(eta),
        eta_total_(eta * static_cast<double>(counts.terms())),
        alpha_(alpha),
        words_(columns_of(count_, counts.terms(), [&](Index v) { return counts.of_word(v); })),
        documents_(columns_of(count_, std::ssize(documents), [&](Index d) { return documents[d]; })),
        overlaps_(count_ * count_),
        tokens_beside_(count_ * count_) {
    std::vector<float> roots(count_);
    for (Index v = 0; v < counts.terms(); ++v) {
      const std::vector<TopicCount> word = counts.of_word(v);
      std::ranges::fill(roots, 0.0F);
      for (const auto& [k, count] : word) roots[k] = static_cast<float>(std::sqrt(count / words_[k].total));
      for (const TopicCount& entry : word) {
        float* line = &overlaps_[entry.topic * count_];
        const float root = roots[entry.topic];
#pragma omp simd
        for (Index k = 0; k < entry.topic; ++k) line[k] += root * roots[k];
      }
    }
    for (const TokensByTopic& document : documents) {
      for (const TopicCount& a : document) {
        for (const TopicCount& b : document) tokens_beside_[a.topic * count_ + b.topic] += a.count;
      }
    }
  }

  double size(Index topic) const { return words_[topic].total; }

  /// Positive if the two should be one, and the larger the surer.
  double merit(Index a, Index b) const {
    if (overlaps_[std::max(a, b) * count_ + std::min(a, b)] > 0.5) {
      if (const double gain = evidence_gain(a, b); gain > 0) return gain;
    }
    return are_inseparable(a, b) ? 1 : 0;
  }

 private:
  /// The log Bayes factor of one Dirichlet-multinomial over two.
  double evidence_gain(Index a, Index b) const {
    const auto joined = [](double prior, double x, double y) {
      return log_rising(prior + x, y) - log_rising(prior, y);
    };
    double gain = -joined(eta_total_, size(a), size(b));
    for_each_row(words_[a], words_[b],
                 [&](double x, double y) { gain += x > 0 && y > 0 ? joined(eta_, x, y) : 0; });
    return gain;
  }

  /// Whether a ratio of its own for each document saves under a fifth of the nats that one ratio for all
  /// needs to say which of the two a token is from.
  bool are_inseparable(Index a, Index b) const {
    const double in_a = documents_[a].total;
    const double in_b = documents_[b].total;
    if (tokens_beside_[a * count_ + b] <= in_a / 2 || tokens_beside_[b * count_ + a] <= in_b / 2)
      return false;
    Index shared = 0;
    double own_ratios = 0;
    for_each_row(documents_[a], documents_[b], [&](double x, double y) {
      shared += x > 0 && y > 0 ? 1 : 0;
      own_ratios +=
          log_rising(alpha_[a] + alpha_[b], x + y) - log_rising(alpha_[a], x) - log_rising(alpha_[b], y);
    });
    const double one_ratio = in_a * std::log1p(in_b / in_a) + in_b * std::log1p(in_a / in_b);
    return shared >= 5 && own_ratios > 0.8 * one_ratio;
  }

  Index count_;
  double eta_;
  double eta_total_;
  std::span<const double> alpha_;
  std::vector<TopicColumn> words_;
  std::vector<TopicColumn> documents_;
  std::vector<float> overlaps_;        // Bhattacharyya coefficients, below the diagonal
  std::vector<double> tokens_beside_;  // [a, b]: of a, in the documents that have b
};

}  // namespace

std::vector<Merge> find_merges(const LearnedCounts& counts, double eta,
                               std::span<const TokensByTopic> documents, std::span<const double> alpha) {
  const MergeSearch search(counts, eta, documents, alpha);
  std::vector<Index> order(counts.topics());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](Index k) { return std::pair(-search.size(k), k); });
  std::vector<Index> staying;
  std::vector<Merge> merges;
  for (const Index topic : order) {
    Index partner = -1;
    double best = 0;
    for (const Index larger : staying) {
      if (const double merit = search.merit(larger, topic); merit > best) {
        best = merit;
        partner = larger;
      }
    }
    if (partner < 0) {
      staying.push_back(topic);
    } else {
      merges.push_back({topic, partner});
    }
  }
  return merges;
}

}  // namespace infogeo::topics
