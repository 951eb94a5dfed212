#include "engine/topics/detail/coherence.hpp"

#include <algorithm>
#include <bitset>
#include <cmath>

#include "engine/runtime/progress.hpp"
#include "kernels/core/parallel.hpp"

namespace infogeo::topics {
namespace {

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
