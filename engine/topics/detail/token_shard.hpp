#pragma once

#include <map>

#include "engine/corpus/corpus.hpp"
#include "engine/runtime/runtime.hpp"
#include "engine/topics/detail/corpus_survey.hpp"
#include "kernels/sampler.hpp"

namespace infogeo::topics {

/// This rank's run of a corpus's documents, as tokens. The ranks' runs follow each other. All is collective.
struct TokenShard {
  /// Refuses a corpus that cannot be sampled. The topics are left at 0.
  TokenShard(const Corpus& corpus, Runtime& runtime);

  /// The documents that are held out, or the others, up to about so many tokens. On the root.
  Tokens sample(Index most_tokens, bool held_out, TopicSampler& sampler, const Ranks& ranks);

  Tokens tokens;
  // The rest describes the whole corpus.
  CorpusSize size;
  CorpusSketch sketch;
  std::map<Index, Index> documents_of_length;
};

}  // namespace infogeo::topics
