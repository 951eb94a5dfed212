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

/// Sums over words are in fixed point, so that it does not matter which rank has which.
class MergeSearch {
 public:
  MergeSearch(const LearnedCounts& counts, Index terms, double eta, std::span<const TokensByTopic> documents,
              std::span<const double> alpha, const Ranks& ranks)
      : ranks_(ranks),
        count_(counts.topics()),
        eta_(eta),
        eta_total_(eta * static_cast<double>(terms)),
        alpha_(alpha),
        words_(columns_of(count_, counts.rows(), [&](Index v) { return counts.of_row(v); })),
        documents_(columns_of(count_, std::ssize(documents), [&](Index d) { return documents[d]; })),
        sizes_(count_),
        overlaps_(count_ * count_),
        tokens_beside_(count_ * count_) {
    for (Index k = 0; k < count_; ++k) {
      for (const TopicColumn::Cell cell : words_[k].cells)
        sizes_[k] += std::llrint(cell.count / evidence_unit);
    }
    ranks.sum(sizes_);
    std::vector<float> roots(count_);
    for (Index v = 0; v < counts.rows(); ++v) {
      const std::vector<TopicCount> word = counts.of_row(v);
      std::ranges::fill(roots, 0.0F);
      for (const auto& [k, count] : word) roots[k] = static_cast<float>(std::sqrt(count / size(k)));
      for (const TopicCount& entry : word) {
        std::int64_t* line = &overlaps_[entry.topic * count_];
        const float root = roots[entry.topic] * whole_overlap;
#pragma omp simd
        for (Index k = 0; k < entry.topic; ++k) line[k] += static_cast<std::int32_t>(root * roots[k]);
      }
    }
    ranks.sum(overlaps_);
    for (const TokensByTopic& document : documents) {
      for (const TopicCount& a : document) {
        for (const TopicCount& b : document) tokens_beside_[a.topic * count_ + b.topic] += a.count;
      }
    }
  }

  double size(Index topic) const { return evidence_unit * static_cast<double>(sizes_[topic]); }

  /// The one of `others` with which the topic should surest be one, or -1. Collective.
  Index partner(Index topic, const std::vector<Index>& others) const {
    std::vector<std::int64_t> of_words;
    for (const Index other : others) {
      if (are_alike(other, topic)) of_words.push_back(gain_of_words(other, topic));
    }
    if (!of_words.empty()) ranks_.sum(of_words);
    if (!ranks_.is_root()) return ranks_.sum(Index{0});

    Index partner = -1;
    double best = 0;
    for (auto next = of_words.begin(); const Index other : others) {
      // The log Bayes factor of one Dirichlet-multinomial over two.
      double merit = are_alike(other, topic) ? evidence_unit * static_cast<double>(*next++) -
                                                   joined(eta_total_, size(other), size(topic))
                                             : 0;
      if (merit <= 0 && are_inseparable(other, topic)) merit = 1;
      if (merit <= best) continue;
      best = merit;
      partner = other;
    }
    return ranks_.sum(partner);
  }

 private:
  static constexpr std::int32_t whole_overlap = 1 << 30;

  static double joined(double prior, double x, double y) {
    return log_rising(prior + x, y) - log_rising(prior, y);
  }

  bool are_alike(Index a, Index b) const {
    return overlaps_[std::max(a, b) * count_ + std::min(a, b)] > whole_overlap / 2;
  }

  std::int64_t gain_of_words(Index a, Index b) const {
    std::int64_t gain = 0;
    for_each_row(words_[a], words_[b], [&](double x, double y) {
      if (x > 0 && y > 0) gain += std::llrint(joined(eta_, x, y) / evidence_unit);
    });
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

  const Ranks& ranks_;
  Index count_;
  double eta_;
  double eta_total_;
  std::span<const double> alpha_;
  std::vector<TopicColumn> words_;
  std::vector<TopicColumn> documents_;
  std::vector<std::int64_t> sizes_;
  std::vector<std::int64_t> overlaps_;  // Bhattacharyya coefficients, below the diagonal
  std::vector<double> tokens_beside_;   // [a, b]: of a, in the documents that have b
};

}  // namespace

SparseRows::SparseRows(Device& device, View<const float, 2> matrix, const std::vector<float>& limits,
                       Index most_listed)
    : offsets_(matrix.extents[0] + 1) {
  if (size() == 0) return;
  const std::unique_ptr<TableKernels> kernels = device.topics().open_tables();
  const Buffer<float> sent_limits(device, limits);
  const Buffer<Index> by_row(device, size());
  kernels->count_above(matrix, sent_limits.view(), by_row.view());
  device.read(&offsets_[1], by_row.view().data, by_row.view().bytes());
  std::partial_sum(offsets_.begin(), offsets_.end(), offsets_.begin());
  cells_.resize(offsets_.back());
  Buffer<SparseCell> listed(device);
  for (Range rows; rows.last < size();) {
    rows.first = rows.last;
    std::vector<Index> firsts{0};
    while (++rows.last < size() && offsets_[rows.last + 1] - offsets_[rows.first] <= most_listed)
      firsts.push_back(offsets_[rows.last] - offsets_[rows.first]);
    const View<Index> sent_firsts = by_row.view().slice(0, rows.size());
    device.write(sent_firsts.data, firsts.data(), sent_firsts.bytes());
    const View<SparseCell> cells = listed.resize(offsets_[rows.last] - offsets_[rows.first]);
    kernels->list_above(matrix.slice(rows.first, rows.size()), sent_limits.view(), sent_firsts, cells.data);
    device.read(cells_.data() + offsets_[rows.first], cells.data, cells.bytes());
  }
}

std::vector<Merge> find_merges(const LearnedCounts& counts, Index terms, double eta,
                               std::span<const TokensByTopic> documents, std::span<const double> alpha,
                               const Ranks& ranks) {
  const MergeSearch search(counts, terms, eta, documents, alpha, ranks);
  std::vector<Index> order(counts.topics());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](Index k) { return std::pair(-search.size(k), k); });
  std::vector<Index> staying;
  std::vector<Merge> merges;
  for (const Index topic : order) {
    if (const Index partner = search.partner(topic, staying); partner < 0) {
      staying.push_back(topic);
    } else {
      merges.push_back({topic, partner});
    }
  }
  return merges;
}

}  // namespace infogeo::topics
