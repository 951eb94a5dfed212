#pragma once

// Variational updates cannot undo a topic that has grown twice, or in two halves. Merges do.

#include <span>
#include <vector>

#include "engine/runtime/ranks.hpp"
#include "engine/topics/detail/learned_counts.hpp"

namespace infogeo::topics {

/// Of one document, by rising topic.
using TokensByTopic = std::vector<TopicCount>;

struct Merge {
  Index from;
  Index into;
};

/// Joins a topic to a larger one if one distribution explains the words of both better than two, or if the
/// documents always have the two together. No topic both gives and takes.
/// Collective: the ranks' `counts` make up the `terms` words, in any way, and the root has the documents.
std::vector<Merge> find_merges(const LearnedCounts& counts, Index terms, double eta,
                               std::span<const TokensByTopic> documents, std::span<const double> alpha,
                               const Ranks& ranks);

}  // namespace infogeo::topics
