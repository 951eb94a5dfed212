#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "engine/corpus/raw_corpus.hpp"

namespace infogeo {

/// Which terms stay. What is not given prunes nothing.
struct PruningOptions {
  std::string stop_words;
  std::string stop_word;  // more of them, one a line
  std::optional<Index> min_length;
  std::optional<Index> min_documents;
  std::optional<double> max_share;
  std::optional<Index> max_terms;
  bool keeps_word_characters = false;  // whatever `min_length` is

  /// Whether any option is given.
  bool prunes() const {
    return !stop_words.empty() || !stop_word.empty() || min_length || min_documents || max_share || max_terms;
  }
  /// A few documents cannot show which words are rare or common, so they keep more.
  void use_text_defaults(Index documents);
};

/// Chooses among terms that are offered once each. It holds only those that may stay.
class Pruner {
 public:
  Pruner(const PruningOptions& options, const std::unordered_set<std::string>& stop_words, Index documents)
      : options_(options), stop_words_(stop_words), documents_(documents) {}

  void offer(const Term& term);
  bool admits(const Term& term) const;
  /// Whatever its counts.
  bool admits_word(const Term& term) const;
  bool is_too_common(const Term& term) const;
  bool is_empty() const { return kept_.empty(); }
  /// The terms that stay: the most frequent first, or in the order of their ids. Throws if there are none.
  std::vector<Term> finish(bool by_frequency, const std::string& source);

 private:
  void keep_most_frequent();

  const PruningOptions& options_;
  const std::unordered_set<std::string>& stop_words_;
  Index documents_;
  Index offered_ = 0;
  std::vector<Term> kept_;
};

/// Whether the words above `options.max_share` are the main theme's, rather than a language's function
/// words. Those are spread over all documents, and nearly fill none.
bool common_words_are_a_theme(const RawCorpus& corpus, const PruningOptions& options,
                              const std::unordered_set<std::string>& stop_words, Index documents);

/// The words and the pairs whose normalised pointwise mutual information (Bouma, 2009) reaches `threshold`,
/// with their counts once those pairs are joined. All are in `min_documents` before that. A pair in more than
/// `max_documents` is not joined, so that its words are pruned by their whole counts. `scratch` is a free
/// name for a nameless file. No pair has one of the `stop_words`, and the `known` pairs are joined in any
/// case.
std::vector<Term> terms_with_phrases(const RawCorpus& corpus, double threshold, Index min_documents,
                                     double max_documents, const std::filesystem::path& scratch,
                                     const std::unordered_set<std::string>& stop_words = {},
                                     const std::vector<std::string>& known = {});

/// Gives each pair of stems among the `terms` its commonest pair of words as its form.
void find_forms_of_phrases(const RawCorpus& corpus, std::vector<Term>& terms);

/// A corpus's words, and how raw terms become them.
struct VocabularyChoice {
  std::vector<std::string> words;
  std::vector<std::string> phrases;  // the spellings that `lookup` knows and that could be pairs
  TermLookup lookup;
};

/// Terms are looked up by their words; in text, also as the tokeniser would spell those.
VocabularyChoice listed_vocabulary(std::vector<std::string> words, bool is_text);

}  // namespace infogeo
