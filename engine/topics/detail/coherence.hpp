#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/corpus/corpus_file.hpp"
#include "engine/runtime/runtime.hpp"

namespace infogeo::topics {

/// Each topic's mean, over the pairs of its words, of the normalised pointwise mutual information (NPMI) of
/// their occurring in a document: -1 if never together, 0 if independent, 1 if always together. NaN without a
/// pair or a document. Empty documents do not count.
///
/// `words` is [topics, top] on the root, and empty on other ranks. Document d is made of row d of all
/// `parts`. Collective.
std::vector<double> topic_coherence(const std::vector<std::int32_t>& words, Index top,
                                    std::span<const CorpusFile> parts, const Runtime& runtime);

}  // namespace infogeo::topics
