#pragma once

#include "engine/corpus/import.hpp"
#include "engine/corpus/import_state.hpp"

namespace infogeo {

/// Where an import's vocabulary comes from: --like, --vocabulary, the file itself, or pruning.
class ImportVocabulary {
 public:
  /// Reads the word lists, and completes the settings from --like.
  ImportVocabulary(ImportSettings& settings, const Runtime& runtime);

  const WordRules& rules() const { return rules_; }
  /// How many terms the ids of a count format may refer to; 0 for any number.
  Index named_terms() const;
  /// Throws if the settings do not suit what an input turned out to hold.
  void accept(Findings& findings, const std::string& input);

  /// `scratch` is a free name for a nameless file.
  VocabularyChoice choose(const RawCorpus& corpus, const ImportState& state, const std::string& source,
                          const std::filesystem::path& scratch);
  /// What a later --like must know, beside the settings.
  const Attributes& attributes() const { return attributes_; }

 private:
  void adopt_like();
  void use_stop_words(const std::string& source);
  std::string usual_stop_words() const { return language_.empty() || language_ == "en" ? "english" : "none"; }
  void refuse_pruning(const std::string& because) const;
  bool prunes_as_text(TermKind kind) const { return kind == TermKind::text && rules_.tokens != "spaces"; }
  std::vector<Term> counted_terms(const RawCorpus& corpus, const ImportState& state,
                                  const std::string& source);
  VocabularyChoice choose_among_ids(const RawCorpus& corpus, const ImportState& state,
                                    const std::string& source);

  ImportSettings& settings_;
  const Runtime& runtime_;
  WordRules rules_;
  std::vector<std::string> listed_words_;
  bool words_are_the_files_ = false;
  std::vector<std::string> like_words_;
  Attributes like_attributes_;
  Attributes attributes_;
  std::string language_;  // if a dump declares one
  std::optional<Index> declared_first_id_;
  Index shift_ = 0;  // of ids that turned out to count from 1
};

}  // namespace infogeo
