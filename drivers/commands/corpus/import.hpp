#pragma once

// The parts of `corpus import`: its settings, its files, its identity, its language, its vocabulary and its
// report.

#include <future>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "drivers/commands/command.hpp"
#include "drivers/commands/settings.hpp"
#include "engine/corpus/commonest_terms.hpp"
#include "engine/corpus/function_words.hpp"
#include "engine/corpus/import_reading.hpp"
#include "engine/corpus/vocabulary_choice.hpp"

namespace infogeo {

void declare(SettingList& list, FormatOptions& options);
void declare(SettingList& list, PruningOptions& options, bool with_text_defaults = false);

}  // namespace infogeo

namespace infogeo::drivers {

/// How text is cut into terms. What is not given comes from --like, or has a default.
struct WordSettings {
  std::optional<TokenRule> tokens;
  std::string stem;
  bool phrases = false;

  void declare(SettingList& list);
};

struct ImportSettings {
  std::vector<Source> sources;
  ImportInputs inputs;  // its paths are those of `sources`, with folders of tables and the like opened
  Sink output;
  WordSettings words;
  std::string language;  // names, between commas
  bool snippets = false;
  double phrase_threshold = 0.5;
  Source vocabulary;
  Source like;
  bool new_words = false;
  PruningOptions pruning;
  bool resume = false;
  bool accepts_changes = false;
  std::optional<double> time_limit;
  std::optional<double> checkpoint_every = 600;

  void declare(SettingList& list);
  std::string checkpoint_path() const { return output.label + ".partial"; }
};

Command import_command();

/// Throws if any pruning is asked for, since the setting `because` fixes the vocabulary.
void refuse_pruning(const PruningOptions& pruning, std::string_view because);

void require_like_for_new_words(const Source& like, bool new_words);

/// What --like takes from a corpus, or from a model, which remembers its corpus.
struct LikeFile {
  explicit LikeFile(const Source& source);

  std::vector<std::string> words;
  Attributes attributes;
};

/// Collective. Fills the inputs from the sources: paths, or one list of texts in memory.
void take_sources(ImportSettings& settings, const Ranks& ranks);
inline bool has_token_lists(const ImportInputs& inputs) {
  return inputs.texts && inputs.format == Format::low;
}

bool is_on_disk(const std::string& path);
bool can_be_read_again(const std::string& input);

/// Replaces a folder of tables, dumps or counts by its files, and checks the files of any other.
void open_folders(ImportInputs& inputs, int threads);
/// Every file that is read for these inputs.
std::vector<std::string> files_of(const ImportInputs& inputs);
/// The path of an input that is a file, and otherwise nothing.
inline std::string path_if_file(const Source& source) { return source.is_memory() ? "" : source.path(); }
/// The vocabulary, the stop lists and the corpus of --like, as far as they are files.
std::vector<std::string> word_lists_of(const ImportSettings& settings);
/// The language, such as "de", that the first input declares if it is a wiki's dump.
std::string declared_language(const ImportInputs& inputs);
/// Without --vocabulary, takes the list of words that gensim and `corpus export` put beside their counts.
void find_vocabulary(ImportSettings& settings, const Runtime& runtime);

/// What makes an import the same as an earlier one: its settings, and all the content of its files. The
/// content is read on a thread of its own, and waited for only when it is needed.
class ImportIdentity {
 public:
  explicit ImportIdentity(ImportSettings settings);

  /// A line for the content, and one for each setting.
  std::string checkpoint_key() const;
  /// Throws, naming the difference, unless a checkpoint with this key may be continued.
  void require_key(const std::string& stored, const std::string& file) const;

  /// The checksums that the finished corpus records.
  Attributes attributes() const;
  /// Whether a finished corpus with these attributes was made from the same files, with the settings that are
  /// given now.
  bool has_made(const Attributes& corpus) const;

 private:
  struct Checksums {
    Index inputs;
    Index word_lists;
  };

  std::string content_line() const;
  std::string sampled_line() const;

  ImportSettings settings_;
  std::shared_future<Checksums> checksums_;
  std::jthread reader_;
};

/// Settings in the form that they have in a checkpoint's key.
std::string setting_lines(const Attributes& settings);
/// The settings in a checkpoint's key, as text.
Attributes settings_in_key(const std::string& checkpoint_key);

/// The languages of --language by their names, whether it gives those or their codes.
std::string full_language_names(const std::string& given);

enum class LanguageOrigin { none, given, stemmer, dump, like, words };

struct LanguageChoice {
  std::vector<std::string> names;
  LanguageOrigin origin = LanguageOrigin::none;
  std::vector<std::string> derived;  // the stop words that the text itself showed
};

/// How an import's text is cut into terms, and which of those are stop words.
class ImportLanguage {
 public:
  /// `like` is empty without --like. `spools_forms` is as in ImportState.
  ImportLanguage(ImportSettings& settings, const Attributes& like, bool spools_forms, const Runtime& runtime);

  const WordRules& rules() const { return rules_; }
  /// Completes the stop words, from the counts if need be.
  void settle(const RawCorpus& corpus, TermKind kind, Index documents);
  const std::unordered_set<std::string>& stop_terms() const { return stop_terms_; }
  /// Makes it a stop term, also for a later --new-words.
  void drop_as_common(const std::string& term);

  LanguageChoice choice() const { return {names_, origin_, derived_}; }
  Attributes attributes() const;

 private:
  void take_own(bool spools_forms);
  void take_from(const Attributes& like);
  std::vector<std::string> given_stop_words() const;
  void add_list(const std::string& language);
  void drop_words(const std::unordered_set<std::string>& words);
  void derive(const RawCorpus& corpus, const WordCensus& census, Index documents);

  ImportSettings& settings_;
  const Runtime& runtime_;
  WordRules rules_;
  std::vector<std::string> names_;
  LanguageOrigin origin_ = LanguageOrigin::none;
  bool is_settled_ = false;
  std::unordered_set<std::string> listed_;  // words
  std::unordered_set<std::string> common_;  // terms
  std::unordered_set<std::string> stop_terms_;
  std::vector<std::string> derived_;
};

struct ImportResult {
  bool complete = true;  // if not, only the documents are counted
  CorpusSize size;
  std::string format;
  Index dropped_terms = 0;
  Index dropped_tokens = 0;
  Index skipped_pages = 0;
  int reading_ranks = 1;
  LanguageChoice language;
  CommonestTerms kept;
  CommonestTerms dropped;
  CommonestTerms
      news;  // the words that --like's file lacks: those that were added, or else all but stop words
  Index addable_tokens = 0;  // of the words that --new-words would add
};

Report describe_import(const ImportSettings& settings, const ImportResult& result, const Runtime& runtime);

/// Where an import's vocabulary comes from: --like, --vocabulary, the file itself, or pruning.
class ImportVocabulary {
 public:
  /// Reads the word lists, and completes the settings from --like. `spools_forms` is as in ImportState.
  ImportVocabulary(ImportSettings& settings, bool spools_forms, const Runtime& runtime);

  const WordRules& rules() const { return language_.rules(); }
  /// How many terms the ids of a count format may refer to; 0 for any number.
  Index named_terms() const;
  /// Throws if the settings do not suit what an input turned out to hold.
  void accept(Findings& findings, const std::string& input);

  /// `scratch` is a free name for a nameless file.
  VocabularyChoice choose(const RawCorpus& corpus, const ImportState& state, const std::string& source,
                          const std::filesystem::path& scratch);
  /// Tells `result` the language and the words that are left out. Returns a bound on the corpus's entries.
  Index survey(const RawCorpus& corpus, const ImportState& state, const VocabularyChoice& choice,
               ImportResult& result) const;
  /// How many words come from --like.
  Index old_terms() const { return std::ssize(like_.words); }
  /// What a later --like must know, beside the settings.
  Attributes attributes() const;

 private:
  bool prunes_as_text(TermKind kind) const {
    return kind == TermKind::text && rules().tokens != TokenRule::spaces;
  }
  std::vector<Term> counted_terms(const RawCorpus& corpus, const ImportState& state,
                                  const std::string& source);
  VocabularyChoice choose_among_ids(const RawCorpus& corpus, const ImportState& state,
                                    const std::string& source);
  VocabularyChoice choose_listed(const RawCorpus& corpus, TermKind kind);
  void use_text_defaults(const RawCorpus& corpus, Index documents);
  std::vector<Term> pruned_terms(const RawCorpus& corpus, const ImportState& state,
                                 const VocabularyChoice& old, const std::string& source,
                                 const std::filesystem::path& scratch);

  ImportSettings& settings_;
  const Runtime& runtime_;
  LikeFile like_;
  ImportLanguage language_;
  std::vector<std::string> listed_words_;
  bool words_are_the_files_ = false;
  bool shows_words_ = false;
  Attributes attributes_;
  std::optional<Index> declared_first_id_;
  Index shift_ = 0;            // of ids that turned out to count from 1
  std::vector<Term> counted_;  // of a count format, by id
};

}  // namespace infogeo::drivers
