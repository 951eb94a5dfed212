#pragma once

// Reads a corpus in the word ids of a model, matching the words by their text.

#include <string>
#include <vector>

#include "engine/corpus/corpus_file.hpp"
#include "engine/runtime/runtime.hpp"
#include "engine/topics/model_file.hpp"

namespace infogeo::topics {

/// The words of a model, or of the corpus that one is being trained on.
struct Vocabulary {
  static Vocabulary of(const ModelFile& model);
  static Vocabulary of(const Corpus& corpus, bool is_continued = false);

  std::string owner;  // for messages
  std::vector<std::string> words;
  Attributes attributes;  // of the corpus, which say how its text was cut into words
  /// Whether the model was continued from another. Then no one corpus need have just its words.
  bool is_continued = false;
};

/// Throws unless the corpus has these words. For a continued model it may have any of them, in any order, and
/// is then read in the model's ids. Collective.
void read_in_ids_of(const Vocabulary& model, CorpusFile& corpus, const Ranks& ranks);

/// Has the corpus read in the model's ids, with the words that the model lacks after them. Returns how many
/// those are. Throws if equal words would not mean the same, or if hardly any are shared. Collective.
Index extend_vocabulary(const Vocabulary& model, CorpusFile& corpus, const Ranks& ranks);

/// Throws if most documents of a corpus that has been extended are among the model's last training documents.
/// Collective.
void require_new_documents(const ModelFile& model, const CorpusFile& corpus, Runtime& runtime);

}  // namespace infogeo::topics
