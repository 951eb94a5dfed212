#pragma once

// The parts of `corpus import`: its settings, its files, its identity and its vocabulary.

#include <future>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "drivers/commands/command.hpp"
#include "drivers/commands/settings.hpp"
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
  double phrase_threshold = 0.5;
  Source vocabulary;
  Source like;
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
  bool prunes_as_text(TermKind kind) const {
    return kind == TermKind::text && rules_.tokens != TokenRule::spaces;
  }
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

}  // namespace infogeo::drivers
