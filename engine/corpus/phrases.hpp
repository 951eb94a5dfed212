#pragma once

// Pairs of words that belong together. A text has many more distinct pairs than words, so pairs are found in
// a pass of their own, as numbers, once the rare words are known.

#include <filesystem>

#include "engine/corpus/raw_corpus.hpp"
#include "engine/io/text/word_table.hpp"

namespace infogeo {

/// The words and the pairs whose normalised pointwise mutual information (Bouma, 2009) reaches `threshold`,
/// with their counts once those pairs are joined. All are in `min_documents` before that. A pair in more than
/// `max_documents` is not joined, so that its words are pruned by their whole counts. `scratch` is a free
/// name for a nameless file.
std::vector<Term> terms_with_phrases(const RawCorpus& corpus, double threshold, Index min_documents,
                                     double max_documents, const std::filesystem::path& scratch);

/// Turns a document's words into the terms of a vocabulary that has phrases.
class PhraseJoiner {
 public:
  PhraseJoiner(const TermLookup& lookup, const std::vector<std::string>& phrases);

  /// As `lookup`, but below -1 for a word that is part of a phrase.
  std::int32_t code_of(std::string_view word) const;
  /// From a sequence of codes to ids, or -1, with counts of 1.
  void join(std::span<const Entry> codes, std::vector<Entry>& terms) const;

 private:
  const TermLookup& lookup_;
  WordTable parts_;
  std::vector<std::int32_t> id_of_part_;
  WordTable pairs_;  // of two codes
  std::vector<std::int32_t> id_of_pair_;
};

}  // namespace infogeo
