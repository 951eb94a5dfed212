#include "engine/topics/detail/used_topics.hpp"

#include <algorithm>
#include <bitset>
#include <cmath>
#include <numeric>
#include <utility>

#include "engine/runtime/progress.hpp"
#include "engine/topics/detail/topic_table.hpp"
#include "kernels/core/buffer.hpp"
#include "kernels/core/parallel.hpp"
#include "kernels/dense.hpp"

namespace infogeo::topics {
namespace {

Block<double> upload_square_roots(const UsedTopics& topics, Range words, Buffer<double>& memory,
                                  Device& device) {
  std::vector<double> rows = topics.probabilities(words);
  for (double& value : rows) value = std::sqrt(value);
  const View<double> roots = memory.resize_exactly(std::ssize(rows));
  device.write(roots.data, rows.data(), roots.bytes());
  return {roots.data, words.size(), topics.size()};
}

/// Counts the documents that hold both words, for each pair of a topic's words and each word with itself.
class PairCounts {
 public:
  static constexpr Index most_documents = 4096;  // in one call of `add`

  PairCounts(const std::vector<std::int32_t>& words, Index top, Index terms)
      : top_(top), topics_(std::ssize(words) / top), slot_of_word_(terms, -1), counts_(place(topics_, 0, 0)) {
    for (const std::int32_t word : words) {
      if (slot_of_word_[word] < 0) slot_of_word_[word] = distinct_words_++;
      slots_.push_back(slot_of_word_[word]);
    }
  }

  Index topics() const { return topics_; }

  void add(std::span<const CorpusFile> parts, Range rows, int threads) {
    std::vector<Presence> presence(distinct_words_);
    Presence any_word;
    for (const CorpusFile& part : parts) {
      const DocumentSet set = part.read(rows.first, rows.last);
      for (Index d = 0; d < set.size(); ++d) {
        if (set[d].size() > 0) any_word[d] = true;
        for (const std::int32_t word : set[d].words) {
          if (slot_of_word_[word] >= 0) presence[slot_of_word_[word]][d] = true;
        }
      }
    }
    documents_ += static_cast<Index>(any_word.count());
    parallel_for(threads, topics_, 16, [&](Index first, Index last, int /*thread*/) {
      for (Index t = first; t < last; ++t) {
        for (Index i = 0; i < top_; ++i) {
          for (Index j = 0; j <= i; ++j) {
            const Presence both = presence[slots_[t * top_ + i]] & presence[slots_[t * top_ + j]];
            counts_[place(t, i, j)] += static_cast<Index>(both.count());
          }
        }
      }
    });
  }

  void sum_over(const Ranks& ranks) {
    ranks.sum(counts_);
    documents_ = ranks.sum(documents_);
  }

  double mean_npmi(Index topic) const {
    if (documents_ == 0 || top_ < 2) return NAN;
    double sum = 0;
    for (Index i = 0; i < top_; ++i) {
      for (Index j = 0; j < i; ++j) sum += npmi(topic, i, j);
    }
    return 2 * sum / static_cast<double>(top_ * (top_ - 1));
  }

 private:
  using Presence = std::bitset<most_documents>;

  /// A lower triangle for each topic.
  Index place(Index topic, Index i, Index j) const {
    return (topic * top_ * (top_ + 1) + i * (i + 1)) / 2 + j;
  }

  double npmi(Index topic, Index i, Index j) const {
    const auto log_share = [&](Index a, Index b) {
      return std::log(static_cast<double>(counts_[place(topic, a, b)]) / static_cast<double>(documents_));
    };
    if (counts_[place(topic, i, j)] == 0) return -1;
    if (counts_[place(topic, i, j)] == documents_) return 1;
    return (log_share(i, i) + log_share(j, j)) / log_share(i, j) - 1;
  }

  Index top_;
  Index topics_;
  std::int32_t distinct_words_ = 0;
  std::vector<std::int32_t> slot_of_word_;  // -1 for a word that no topic lists
  std::vector<std::int32_t> slots_;         // [topics, top]
  std::vector<Index> counts_;
  Index documents_ = 0;
};

}  // namespace

UsedTopics::UsedTopics(const ModelFile& model) : model_(model), totals_(model.topics()) {
  for (const TopicSummary& summary : summarise_topics(model, 1)) {
    if (!summary.in_use) continue;
    ids_.push_back(summary.topic);
    shares_.push_back(summary.share);
  }
  const double covered = std::accumulate(shares_.begin(), shares_.end(), 0.0);
  for (const double share : shares_)
    weights_.push_back(covered > 0 ? share / covered : 1 / static_cast<double>(size()));

  const Index count = model.topics();
  model.for_each_block([&](Range words, const std::vector<float>& rows) {
    for (Index v = 0; v < words.size(); ++v) {
      for (Index k = 0; k < count; ++k) totals_[k] += rows[v * count + k];
    }
  });
}

UsedTopics UsedTopics::subset(std::span<const Index> places) const {
  UsedTopics some = *this;
  const auto keep = [&](auto& values) {
    const auto all = std::exchange(values, {});
    for (const Index place : places) values.push_back(all[place]);
  };
  keep(some.ids_);
  keep(some.shares_);
  keep(some.weights_);
  return some;
}

std::vector<double> UsedTopics::probabilities(Range words) const {
  constexpr double least = 1e-30;  // keeps logarithms finite
  std::vector<float> lambda;
  model_.read_lambda(words, lambda);
  const Index count = model_.topics();
  std::vector<double> rows(words.size() * size());
  for (Index v = 0; v < words.size(); ++v) {
    for (Index t = 0; t < size(); ++t)
      rows[v * size() + t] = std::max(lambda[v * count + ids_[t]] / std::max(totals_[ids_[t]], least), least);
  }
  return rows;
}

std::vector<double> UsedTopics::marginals(std::span<const double> probabilities) const {
  std::vector<double> sums;
  for (Index first = 0; first < std::ssize(probabilities); first += size())
    sums.push_back(std::inner_product(weights_.begin(), weights_.end(), &probabilities[first], 0.0));
  return sums;
}

std::vector<Range> UsedTopics::blocks() const {
  return word_blocks(size() > 0 ? terms() : 0, model_.topics());
}

std::vector<std::vector<BestFew<RankedWord>>> most_relevant_words(const UsedTopics& topics, Index top,
                                                                  std::span<const double> weights,
                                                                  int threads) {
  const Index count = topics.size();
  std::vector best(count, std::vector(weights.size(), BestFew<RankedWord>(top)));
  for (const Range words : topics.blocks()) {
    const std::vector<double> rows = topics.probabilities(words);
    std::vector<double> log_marginals = topics.marginals(rows);
    for (double& marginal : log_marginals) marginal = std::log(marginal);
    parallel_for(threads, count, 8, [&](Index first, Index last, int /*thread*/) {
      for (Index v = 0; v < words.size(); ++v) {
        const auto word = static_cast<std::int32_t>(words.first + v);
        for (Index t = first; t < last; ++t) {
          const double probability = rows[v * count + t];
          const double logarithm = std::log(probability);
          for (std::size_t i = 0; i < weights.size(); ++i)
            best[t][i].offer({logarithm - (1 - weights[i]) * log_marginals[v], probability, word});
        }
      }
    });
  }
  return best;
}

std::vector<double> bhattacharyya_coefficients(const UsedTopics& a, const UsedTopics& b, Device& device) {
  if (a.size() == 0 || b.size() == 0) return {};
  DenseKernels<double>& kernels = device.dense<double>();
  const Buffer<double> sums(device, std::vector<double>(a.size() * b.size()));
  const Block<double> out{sums.view().data, a.size(), b.size()};
  Buffer<double> left(device);
  Buffer<double> right(device);
  for (const Range words : b.blocks()) {
    const Block<double> roots = upload_square_roots(a, words, left, device);
    if (&a == &b) {
      kernels.syrk(roots, out);
    } else {
      kernels.gemm(roots.transposed(), upload_square_roots(b, words, right, device), out, 1, 1);
    }
  }
  std::vector<double> similarities = sums.to_host();
  for (Index i = 0; &a == &b && i < a.size(); ++i) {  // syrk gives only the lower triangle
    for (Index j = 0; j < i; ++j) similarities[j * a.size() + i] = similarities[i * a.size() + j];
  }
  return similarities;
}

std::vector<double> topic_coherence(const std::vector<std::int32_t>& words, Index top,
                                    std::span<const CorpusFile> parts, const Runtime& runtime) {
  const Ranks& ranks = runtime.ranks();
  const CorpusFile& corpus = parts[0];
  PairCounts counts(ranks.join(words), top, corpus.terms());
  const Range mine = Range{0, corpus.documents()}.piece(ranks.rank(), ranks.size());
  const Index piece = std::min(corpus.documents_holding(Index{1} << 20), PairCounts::most_documents);
  ranks.on_each([&] {
    Progress progress(runtime, "counting pairs of words", "documents", corpus.documents());
    for (Index first = mine.first; first < mine.last; first += piece) {
      counts.add(parts, {first, std::min(first + piece, mine.last)}, runtime.threads());
      progress.update(std::min((first + piece - mine.first) * ranks.size(), corpus.documents()));
    }
  });
  counts.sum_over(ranks);
  std::vector<double> coherence;
  for (Index t = 0; t < counts.topics(); ++t) coherence.push_back(counts.mean_npmi(t));
  return coherence;
}

}  // namespace infogeo::topics
