#pragma once

#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "engine/corpus/raw_corpus.hpp"
#include "engine/runtime/settings.hpp"

namespace infogeo {

/// Which terms stay. What is not given prunes nothing.
struct PruningSettings {
  std::string stop_words;
  std::optional<Index> min_length;
  std::optional<Index> min_documents;
  std::optional<double> max_share;
  std::optional<Index> max_terms;
  bool keeps_word_characters = false;  // whatever `min_length` is

  void declare(SettingList& list, bool with_text_defaults = false);
  /// A few documents cannot show which words are rare or common, so they keep more.
  void use_text_defaults(Index documents);
};

/// Is offered each term once, and holds only those that may stay.
class Pruner {
 public:
  Pruner(const PruningSettings& settings, const std::unordered_set<std::string>& stop_words, Index documents)
      : settings_(settings), stop_words_(stop_words), documents_(documents) {}

  void offer(const Term& term);
  bool admits(const Term& term) const;
  /// The most frequent first, or in the order of their ids. Throws if there are none.
  std::vector<Term> finish(bool by_frequency, const std::string& source);

 private:
  void keep_most_frequent();

  const PruningSettings& settings_;
  const std::unordered_set<std::string>& stop_words_;
  Index documents_;
  Index offered_ = 0;
  std::vector<Term> kept_;
};

/// Whether the words above `settings.max_share` are the main theme's, rather than a language's function
/// words. Those are spread over all documents, and nearly fill none.
bool common_words_are_a_theme(const RawCorpus& corpus, const PruningSettings& settings,
                              const std::unordered_set<std::string>& stop_words, Index documents);

/// A corpus's words, and how raw terms become them.
struct VocabularyChoice {
  std::vector<std::string> words;
  std::vector<std::string> phrases;  // the spellings that `lookup` knows and that could be pairs
  TermLookup lookup;
};

/// Terms are looked up by their words; in text, also as the tokeniser would spell those.
VocabularyChoice listed_vocabulary(std::vector<std::string> words, bool is_text);

}  // namespace infogeo
