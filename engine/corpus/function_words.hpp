#pragma once

// Which languages a text is in, and which of its words say nothing of a topic. Both follow from its counts
// alone, so they do not depend on how it was read.

#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "engine/corpus/raw_corpus.hpp"

namespace infogeo {

/// The counts of a text's words, without single letters and words with digits.
struct WordCensus {
  explicit WordCensus(const RawCorpus& corpus);

  /// The share of the short words' tokens that are among these. It is about 0.85 for a language's own list.
  double short_share_of(const std::unordered_set<std::string>& stop_words) const;

  static constexpr Index short_word = 3;  // characters

  Index words = 0;
  Index characters = 0;  // of the words, each once
  Index tokens = 0;
  Index token_characters = 0;
  Index short_tokens = 0;
  Index ascii_tokens = 0;
  std::vector<Term> commonest;                    // a few thousand, by falling frequency
  std::unordered_map<std::string, Index> listed;  // the tokens of those that are in any stop list
};

struct Languages {
  std::vector<std::string> names;  // the main one first; none if no list fits
  /// The main language's list, and those of the others' that mostly occur in those languages' documents.
  std::vector<std::string> stop_words;
};

Languages recognise_languages(const RawCorpus& corpus, const WordCensus& census);

enum class Derivation {
  beyond_list,  // only the few commonest that a list may lack
  all,
  if_prose  // all, but none if the text seems to have lost its function words, or to be no prose
};

/// Terms that are frequent, short, evenly spread, and in the same company as any other word. The
/// `known` stop words are no sign of prose in another language.
std::vector<Term> derive_function_words(const RawCorpus& corpus, const WordCensus& census, Index documents,
                                        Derivation derivation, const std::unordered_set<std::string>& known);

}  // namespace infogeo
