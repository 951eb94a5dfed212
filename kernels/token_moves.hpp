#pragma once

// How a sampler's tokens follow the merges and splits of their topics.

#include <cmath>
#include <cstdint>

#include "kernels/core/view.hpp"

namespace infogeo {

/// In fixed point, so that a document's sum may be formed in any order.
inline std::int32_t fixed_log_odds(double log_odds) {
  return static_cast<std::int32_t>(std::lrint(std::fmin(std::fmax(log_odds, -1e4), 1e4) * 0x1p16));
}

struct WordOdds {
  std::int32_t word;
  std::int32_t log_odds;
};

/// A topic of which a second is born.
struct SplitRule {
  Index first_word;  // its stretch of the WordOdds, by rising word
  Index last_word;
  std::int32_t prior_log_odds;
  std::int32_t born;
};

struct TopicFate {
  std::int32_t new_number;
  std::int32_t split = -1;
};

/// A document's tokens of a topic that is split all go to the second topic, if the log odds of the prior and
/// of their distinct words sum to more than 0. All other tokens take their topic's new number.
struct TokenMoves {
  View<const TopicFate> fates;
  View<const SplitRule> splits;
  View<const WordOdds> words;

  /// What a document's i-th token adds to its split's sum.
  template <class Words>
  INFOGEO_HOST_DEVICE std::int32_t log_odds(const SplitRule& split, const Words& its_words,
                                            const std::uint16_t* its_topics, Index i) const {
    for (Index j = i - 1; j >= 0 && its_words[j] == its_words[i]; --j) {
      if (its_topics[j] == its_topics[i]) return 0;
    }
    Index first = split.first_word;
    for (Index last = split.last_word; first < last;) {
      const Index middle = (first + last) / 2;
      if (words[middle].word < its_words[i]) {
        first = middle + 1;
      } else {
        last = middle;
      }
    }
    return first < split.last_word && words[first].word == its_words[i] ? words[first].log_odds : 0;
  }

  /// `sums` has the document's for each split.
  INFOGEO_HOST_DEVICE std::uint16_t new_topic(std::uint16_t topic, const std::int64_t* sums) const {
    const TopicFate fate = fates[topic];
    return static_cast<std::uint16_t>(fate.split >= 0 && sums[fate.split] > 0 ? splits[fate.split].born
                                                                              : fate.new_number);
  }
};

}  // namespace infogeo
