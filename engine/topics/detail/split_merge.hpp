#pragma once

// A sampler moves one token at a time, so it never parts two topics that have grown as one, or joins one that
// has grown twice. These moves do, where they predict a sample's tokens better.

#include <span>
#include <vector>

#include "engine/runtime/ranks.hpp"
#include "kernels/core/device.hpp"
#include "kernels/core/random.hpp"
#include "kernels/sampler.hpp"

namespace infogeo::topics {

/// Two topics that might be one. Nats are by how much better they predict their tokens than their union.
struct TopicPair {
  Index smaller;
  Index larger;
  double nats = 0;
  bool are_twins = false;  // no more distinct than the halves of one topic become by chance
  bool is_noise = false;   // the smaller is empty, or has only stray words
  double held_out_nats = 0;
};

/// Where a topic's documents fall into two kinds, each word's log odds of the second kind.
struct TopicSplit {
  Index topic = 0;
  double nats = 0;
  bool is_clear = false;  // more than chance would give
  double tokens = 0;
  double share = 0;  // of the second kind among the documents
  std::vector<std::int32_t> words;
  std::vector<float> log_odds;
};

struct MoveCandidates {
  std::vector<TopicPair> merges;   // the least distinct first
  std::vector<TopicSplit> splits;  // the most distinct first
};

/// For the topics that `alpha` has. The threads do not change the result.
MoveCandidates propose_moves(const Tokens& sample, Index terms, std::span<const double> alpha, double eta,
                             const Random& random, int threads);

/// The splits and merges of one review. No topic is in two of them.
struct TopicMoves {
  std::vector<std::int32_t> new_number;  // of each topic, which merged ones share
  std::vector<TopicSplit> splits;
  std::vector<std::int32_t> born;  // the number of each split's second topic
  Index topics = 0;                // afterwards

  /// Each merge makes room for a split, and both are made if they gain together.
  static TopicMoves keeping_count(MoveCandidates candidates, Index topics);
  /// Merges all that are not distinct. Splits those that clearly are two, and on trial any with more tokens
  /// than these. The numbers stay 0, 1, ...
  static TopicMoves freeing_count(MoveCandidates candidates, Index topics, Index most,
                                  double tokens_for_trial);

  /// From the root to all. Collective.
  void share(const Ranks& ranks);
  void apply(Tokens& tokens, TopicSampler& sampler, Device& device) const;
};

/// Topics that fit only the chance pattern of their own documents look distinct in those. So this finds each
/// pair's `held_out_nats`, by the completion of documents that the chain has never seen. `sample` gives the
/// topics.
void rescore_on(const Tokens& held_out, std::vector<TopicPair>& merges, const Tokens& sample, Index terms,
                std::span<const double> alpha, std::span<const float> eta, const std::string& simd_level,
                int threads);

}  // namespace infogeo::topics
