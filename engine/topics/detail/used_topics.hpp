#pragma once

// A model's topics in use, and what is measured of them: their most relevant words, their overlap and
// their coherence.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "engine/corpus/corpus_file.hpp"
#include "engine/runtime/runtime.hpp"
#include "engine/topics/model_file.hpp"
#include "kernels/core/device.hpp"
#include "kernels/core/view.hpp"

namespace infogeo::topics {

/// A model's topics in use, the largest first, as distributions over words. They stay in the file.
class UsedTopics {
 public:
  explicit UsedTopics(const ModelFile& model);

  /// The topics at these places. They keep the weights that they have among all.
  UsedTopics subset(std::span<const Index> places) const;

  Index size() const { return std::ssize(ids_); }
  Index terms() const { return model_.terms(); }
  /// Each topic's row in the model.
  const std::vector<Index>& ids() const { return ids_; }
  /// Each topic's share of the corpus's tokens.
  const std::vector<double>& shares() const { return shares_; }
  /// p(topic): the shares scaled to sum to 1, or equal if no topic has a token yet.
  const std::vector<double>& weights() const { return weights_; }

  /// p(word | topic), [words, size()], never quite 0.
  std::vector<double> probabilities(Range words) const;
  /// p(word), for each row of `probabilities`.
  std::vector<double> marginals(std::span<const double> probabilities) const;

  /// The vocabulary in pieces that are small enough to read at once.
  std::vector<Range> blocks() const;

 private:
  const ModelFile& model_;
  std::vector<Index> ids_;
  std::vector<double> shares_;
  std::vector<double> weights_;
  std::vector<double> totals_;  // of lambda, for every row of the model
};

/// Keeps the items with the highest `score`, the best first. Of equals, the one offered first stays ahead.
template <class Item>
class BestFew {
 public:
  explicit BestFew(Index limit) : limit_(limit) {}

  void offer(const Item& item) {
    if (std::ssize(items_) == limit_) {
      if (item.score <= items_.back().score) return;
      items_.pop_back();
    }
    items_.insert(std::ranges::upper_bound(items_, item.score, std::greater(), &Item::score), item);
  }

  const std::vector<Item>& items() const { return items_; }

 private:
  Index limit_;
  std::vector<Item> items_;
};

struct RankedWord {
  double score;
  double probability;  // in the topic
  std::int32_t word;
};

/// For each topic and each weight w, the `top` words by relevance (Sievert and Shirley, 2014):
/// w log p(word | topic) + (1 - w) log(p(word | topic) / p(word)). A weight of 1 gives the most probable.
std::vector<std::vector<BestFew<RankedWord>>> most_relevant_words(const UsedTopics& topics, Index top,
                                                                  std::span<const double> weights,
                                                                  int threads);

/// The Bhattacharyya coefficient, sum sqrt(p q), of each topic of `a` with each of `b`: [a.size(), b.size()].
/// It is 1 for equal topics, and 0 for those with no word in common.
std::vector<double> bhattacharyya_coefficients(const UsedTopics& a, const UsedTopics& b, Device& device);

/// The Fisher-Rao distance of two topics, from 0 to pi.
inline double distance_at(double coefficient) { return 2 * std::acos(std::min(coefficient, 1.0)); }

/// Each topic's mean, over the pairs of its words, of the normalised pointwise mutual information (NPMI) of
/// their occurring in a document: -1 if never together, 0 if independent, 1 if always together. NaN without a
/// pair or a document. Empty documents do not count.
///
/// `words` is [topics, top] on the root, and empty on other ranks. Document d is made of row d of all
/// `parts`. Collective.
std::vector<double> topic_coherence(const std::vector<std::int32_t>& words, Index top,
                                    std::span<const CorpusFile> parts, const Runtime& runtime);

}  // namespace infogeo::topics
