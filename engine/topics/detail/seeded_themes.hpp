#pragma once

// A prior keeps the seeds in their topic, but an unseeded topic that finds their theme first keeps the rest
// of it. So seeded topics get a start on their themes, and no move takes those away.

#include "engine/corpus/corpus.hpp"
#include "engine/topics/detail/split_merge.hpp"
#include "engine/topics/detail/topic_table.hpp"
#include "engine/topics/seeds.hpp"

namespace infogeo::topics {

/// Changes the sampler's random start, so that a seeded topic has only tokens of documents with its seeds.
/// Collective.
void start_at_seeds(Tokens& tokens, const Seeds& seeds, Index terms, Index topics, const Random& random,
                    const Ranks& ranks);

/// Adds to SVI's random start the words that mark those documents, for a table that stands for so many
/// tokens. Collective.
void start_at_seeds(TopicTable& table, const Seeds& seeds, const Corpus& corpus, double tokens,
                    const Ranks& ranks);

/// Leaves only the moves after which each seeded topic has its number and all its seeds.
void spare_seeds(MoveCandidates& candidates, const Seeds& seeds, Index topics);

}  // namespace infogeo::topics
