#pragma once

// New corpora from one that is there. Each function runs on the calling rank, and streams.

#include <array>
#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "engine/corpus/vocabulary_choice.hpp"

namespace infogeo {

/// A new vocabulary for a corpus.
struct Renumbering {
  std::vector<std::string> words;
  std::vector<std::int32_t> ids;  // for each old word, its place in `words`, or -1
  bool shows_words = false;       // as `shows_stems_as_words`
};

/// The `words` of a corpus with the attributes `like`, and after them any others that `newcomers` keeps.
Renumbering renumbering_to(const CorpusFile& corpus, std::vector<std::string> words, const Attributes& like,
                           const std::optional<Renumbering>& newcomers);
/// The words that pruning leaves, in their old order.
Renumbering renumbering_by_pruning(const CorpusFile& corpus, const PruningOptions& pruning,
                                   const std::unordered_set<std::string>& stop_words);

/// Writes the documents that have at least `min_tokens` in the new vocabulary. The file has the corpus's
/// attributes, but where `attributes` overrule them.
CorpusSize filter_corpus(const CorpusFile& corpus, const Renumbering& renumbering, Index min_tokens,
                         const OutputFile& output, Attributes attributes);

/// Holds out documents at random: by default a tenth, and at most 10,000. Returns the sizes of the training
/// and the test corpus. Both keep the documents' order.
std::array<CorpusSize, 2> split_corpus(const CorpusFile& corpus, std::optional<Index> test_documents,
                                       Index seed, const OutputFile& train_file, const OutputFile& test_file);

}  // namespace infogeo
