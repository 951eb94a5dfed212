#include "drivers/commands/corpus/import.hpp"

#include <fmt/ranges.h>

#include "drivers/commands/options.hpp"
#include "engine/corpus/word_identity.hpp"
#include "engine/io/errors.hpp"
#include "engine/io/text/stemmer.hpp"
#include "engine/runtime/progress.hpp"
#include "engine/runtime/run_loop.hpp"
#include "engine/runtime/signals.hpp"

namespace infogeo {

void declare(SettingList& list, FormatOptions& options) {
  declare_table_layout(list, options.table, Setting::Role::result);
  list.text("text-column", options.text_column, "NAME,...", "csv, jsonl: the columns or keys with the text")
      .by_default("the obvious one")
      .repeatable(',');
  for (std::size_t note = 0; note < note_names.size(); ++note)
    list.text(fmt::format("{}-column", note_names[note]), options.note_columns[note], "NAME|none",
              fmt::format("csv, jsonl, h5ad: each document's {}", note_names[note]))
        .by_default("the one of that name");
  list.text("keep-column", options.keep_column, "NAME",
            "csv, jsonl, h5ad: a column to keep, for 'topics effects'")
      .by_default("none")
      .repeatable();
  list.flag("no-quotes", options.no_quotes, "csv: quotation marks are ordinary text");
  list.text("heading", options.heading, "REGEX",
            "lines: a document runs from one line that matches to the next")
      .by_default("a document a line");
  list.text("match", options.files.match, "GLOB", "In folders, read only files with such names")
      .by_default("all")
      .repeatable();
  list.text("exclude", options.files.exclude, "GLOB", "In folders, leave out files with such names")
      .by_default("none")
      .repeatable();
  list.flag("keep-markup", options.keep_markup, "wiki: count the words of the markup too");
  list.integer("first-id", options.first_id, {0, 1}, "ldac, svmlight, vw: the id of the first word")
      .by_default("0; for svmlight what its header says, or 1 unless a 0 occurs");
  list.flag("transpose", options.transpose, "mm, npz, h5ad: the rows are words, and the columns documents");
  list.text("layer", options.layer, "NAME", "h5ad: the layer with the counts").by_default("X");
}

void declare(SettingList& list, PruningOptions& options, bool with_text_defaults) {
  const auto usual = [&](const char* for_text) { return with_text_defaults ? for_text : "none"; };
  list.text("stop-words", options.stop_words, "LANGUAGE|none|FILE", "Words to leave out")
      .by_default(usual("for text, those of its language"))
      .repeatable();
  list.text("stop-word", options.stop_word, "WORD", "One more word to leave out")
      .by_default("none")
      .repeatable();
  list.integer("min-length", options.min_length, {1}, "Drop words of fewer characters")
      .by_default(usual("2 for text, but 1 for Chinese and Korean"))
      .once();
  list.integer("min-documents", options.min_documents, {0}, "Drop words that are in fewer documents")
      .by_default(usual("for text 1 + documents/200, at most 5"))
      .once();
  list.real("max-share", options.max_share, {0, 1}, "Drop words that are in a larger share of the documents")
      .by_default(usual("0.5 for text of 200 documents or more, unless they are its theme"))
      .once();
  list.integer("max-terms", options.max_terms, {1, max_terms}, "Keep only this many words, the most frequent")
      .by_default("all")
      .once();
}

}  // namespace infogeo

namespace infogeo::drivers {

void WordSettings::declare(SettingList& list) {
  list.choice("tokens", tokens,
              "Words of any script, runs of those letters, or whatever stands between spaces, as it is")
      .by_default("words")
      .stored_as("tokeniser");
  list.named_choice(
          "stem", stemmer_languages(), "Cut words to their stems, by Snowball's rules for this language",
          [this](std::string_view name) { stem = name; }, [this] { return stem.c_str(); })
      .by_default("none");
  list.flag("phrases", phrases, "Join pairs of words that belong together, as in new_york");
}

void ImportSettings::declare(SettingList& list) {
  list.arguments("inputs", sources,
                 "Folders or files, plain or compressed (gz, bz2, xz, zst); - is standard input");
  list.output(output, "The corpus to write").required();
  list.choice("format", inputs.format, "auto goes by name and content").stored_as("input_format");
  list.include(inputs.options);
  list.include(words);
  list.text("language", language, "NAME,...",
            "The text's language, as in german, for its stop words and its letter case")
      .by_default("that of --stem or of a dump, or else found from the words")
      .repeatable(',');
  list.flag("snippets", snippets, "Keep the start of each document's text, for a report to show");
  list.real("phrase-threshold", phrase_threshold, {0, 1},
            "A phrase's least normalised pointwise mutual information");
  list.input("vocabulary", vocabulary, "FILE",
             "A word a line: the names of the ids, or for text the words to keep")
      .by_default("INPUT.vocab, if counts have one");
  list.input("like", like, "FILE", "Take the vocabulary and tokeniser of this corpus or model")
      .by_default("none");
  list.flag("new-words", new_words, "With --like: after its words, take the new ones that pruning leaves");
  list.include(pruning, true);
  list.flag("resume", resume, "Continue from the checkpoint OUTPUT.partial, or start afresh if there is none")
      .operational();
  list.flag("accept-changes", accepts_changes,
            "Resume although the inputs have changed, as after mending a bad line")
      .operational();
  list.resumes_from([this] {
    const std::string path = checkpoint_path();
    const std::optional<std::string> state =
        resume ? Spool(path, Spool::Use::inspected).checkpoint() : std::nullopt;
    return std::pair(path, state ? settings_in_key(ImportState::unpacked(*state).key) : Attributes());
  });
  list.duration("time-limit", time_limit, "Checkpoint and exit 75 before this much time has passed")
      .by_default("none")
      .operational();
  list.duration("checkpoint-every", checkpoint_every, "Time between checkpoints")
      .by_default("10m")
      .operational();
}

namespace {

namespace fs = std::filesystem;

struct ImportPaused : std::exception {};

/// The root's part of an import.
class Importer {
 public:
  /// Without a `clock`, there are no checkpoints.
  Importer(ImportSettings settings, const Runtime& runtime, const Run* clock)
      : settings_(std::move(settings)),
        runtime_(runtime),
        clock_(clock),
        partial_(settings_.checkpoint_path()),
        output_(
            {settings_.output.label, settings_.output.overwrite || settings_.resume, settings_.output.memory},
            files_read()) {
    if (clock != nullptr) identity_.emplace(settings_);
  }

  ImportResult run(ShareReaders& readers) {
    if (settings_.resume && is_on_disk(settings_.output.label)) {
      if (is_finished()) return finished_before();
      if (!settings_.output.overwrite)
        throw input_error(
            "cannot resume {}: it was made from other inputs or settings\nAdd {} to replace it.",
            settings_.output.label, key("overwrite"));
    }
    if (!settings_.resume && !settings_.output.overwrite && is_on_disk(partial_))
      throw input_error("{} is left from an unfinished import\nAdd {} to continue it, or {} to start afresh.",
                        partial_, key("resume"), key("overwrite"));
    const std::optional<std::string> begun =
        settings_.resume ? Spool(partial_, Spool::Use::inspected).checkpoint() : std::nullopt;
    ImportVocabulary vocabulary(settings_, !begun || ImportState::unpacked(*begun).spools_forms, runtime_);
    if (has_token_lists(settings_.inputs) &&
        (vocabulary.rules().phrases || vocabulary.rules().stem != "none"))
      throw input_error(
          "the tokens of {} are taken as they are, so they do not go with {} or {}\nGive each document as "
          "one text.",
          input_names(), key("stem"), key("phrases"));
    const Spool::Use use = settings_.resume ? Spool::Use::resumed : Spool::Use::fresh;
    Spool spool(clock_ != nullptr ? fs::path(partial_) : scratch(),
                clock_ != nullptr ? use : Spool::Use::nameless);
    if (spool.checkpoint()) {
      state_ = ImportState::unpacked(*spool.checkpoint());
      identity_->require_key(state_.key, partial_);
      runtime_.note(fmt::format("resuming {} after {} documents", partial_, state_.at.documents));
    }
    try {
      const int reading_ranks = read(readers, vocabulary, spool);
      if (state_.at.documents == 0)
        throw input_error("{} has no {}", input_names(),
                          state_.at.skipped > 0 ? "articles, only redirects and other pages" : "documents");
      ImportResult result = write(spool, vocabulary);
      result.reading_ranks = reading_ranks;
      spool.discard();
      return result;
    } catch (const ImportPaused&) {
      return {.complete = false, .size = {state_.at.documents}, .format = name_of(state_.format)};
    }
  }

 private:
  /// If the corpus stays in memory, so do the spools.
  fs::path scratch() const { return output_.memory() != nullptr ? fs::path() : output_.draft(); }

  std::vector<Source> files_read() const {
    std::vector<Source> files;
    std::ranges::copy(files_of(settings_.inputs), std::back_inserter(files));
    std::ranges::copy(word_lists_of(settings_), std::back_inserter(files));
    return files;
  }

  /// Returns how many ranks have read a share.
  int read(ShareReaders& readers, ImportVocabulary& vocabulary, Spool& spool) {
    const ImportHooks hooks{
        .named_terms =
            [&](Format format) {
              const bool names_its_terms = format == Format::h5ad && settings_.vocabulary.empty();
              return names_its_terms ? 0 : vocabulary.named_terms();
            },
        .accept = [&](Findings& findings, const std::string& input) { vocabulary.accept(findings, input); },
        .must_stop = [this] { return must_stop(); },
        .checkpoint_every = clock_ != nullptr ? settings_.checkpoint_every : std::nullopt,
        .save = [&] { save(spool); },
        .stop = [&] { stop(spool); }};
    return spool_inputs(settings_.inputs, vocabulary.rules(), hooks, scratch(), runtime_, readers, spool,
                        state_);
  }

  void save(Spool& spool) {
    state_.key = identity_->checkpoint_key();
    spool.save_checkpoint(state_.packed());
  }
  [[noreturn]] void stop(Spool& spool) {
    if (!reader_of(state_.format).can_pause)
      throw Error(fmt::format("stopped before the end, and the format {} has no checkpoints", state_.format));
    save(spool);
    throw ImportPaused();
  }
  std::string input_names() const {
    const std::vector<std::string>& inputs = settings_.inputs.paths;
    return inputs.size() <= 10 ? fmt::format("{}", fmt::join(inputs, ", "))
                               : fmt::format("{} and {} more", inputs[0], inputs.size() - 1);
  }
  bool must_stop() const {
    throw_if_interrupted();
    return clock_ != nullptr && clock_->must_stop();
  }

  bool is_finished() const {
    try {
      return identity_->has_made(CorpusFile(settings_.output.as_source()).attributes());
    } catch (const InputError&) {
      return false;
    }
  }

  ImportResult finished_before() const {
    const CorpusFile corpus(settings_.output.as_source());
    runtime_.note(fmt::format("{} is already finished", corpus.name()));
    const Attributes attributes = corpus.attributes();
    return {.size = corpus.measure(),
            .format = attribute_text(attributes, "input_format"),
            .language = {split_at(attribute_text(attributes, "language"), ',')}};
  }

  ImportResult write(Spool& spool, ImportVocabulary& vocabulary) {
    const RawCorpus raw(spool, vocabulary.rules().phrases, runtime_.threads(), [&] {
      if (must_stop()) stop(spool);
    });
    const VocabularyChoice choice = vocabulary.choose(raw, state_, input_names(), scratch());
    ImportResult result{.format = name_of(state_.format), .skipped_pages = state_.at.skipped};
    const Index nonzeros = vocabulary.survey(raw, state_, choice, result);
    output_.require_space(8 * (nonzeros + state_.at.documents));

    CorpusWriter writer(output_);
    DocumentNotes notes(settings_.inputs.options.kept_columns());
    std::vector<Index> tokens(choice.words.size());
    Progress progress(runtime_, "writing", "documents", state_.at.documents);
    Index written = 0;
    const auto add = [&](const DocumentSet& documents) {
      for (Index d = 0; d < documents.size(); ++d) writer.add(documents[d]);
      for (std::size_t k = 0; k < documents.words.size(); ++k)
        tokens[documents.words[k]] += documents.counts[k];
      progress.update(written += documents.size());
    };
    result.dropped_tokens = raw.replay(choice.lookup, choice.phrases, add, &notes);
    for (Index id = 0; id < std::ssize(tokens); ++id) {
      if (tokens[id] == 0) continue;
      const Term term{.word = choice.words[id], .tokens = tokens[id]};
      result.kept.offer(term);
      if (settings_.new_words && id >= vocabulary.old_terms()) result.news.offer(term);
    }
    for (std::size_t kept = 0; kept < notes.kept_names.size(); ++kept) {
      if (notes.columns[first_kept_note + kept].empty())
        runtime_.warn(fmt::format("no document has a value in the column '{}'", notes.kept_names[kept]));
    }
    notes.write(writer.file(), state_.at.documents);

    settings_.inputs.format = state_.format;
    Attributes attributes = vocabulary.attributes();
    attributes.merge(recorded_settings(settings_));
    attributes["inputs"] = input_names();
    if (identity_) attributes.merge(identity_->attributes());
    result.size = writer.finish(choice.words, attributes);
    return result;
  }

  ImportSettings settings_;
  const Runtime& runtime_;
  const Run* clock_;
  std::string partial_;
  OutputFile output_;
  std::optional<ImportIdentity> identity_;
  ImportState state_;
};

/// Collective. The ranks share the reading. The root writes the corpus, and alone has the result.
ImportResult import_corpus(ImportSettings settings, Runtime& runtime) {
  settings.language = full_language_names(settings.language);
  take_sources(settings, runtime.ranks());
  settings.inputs.options_key = setting_lines(recorded_settings(settings.inputs.options));
  const Ranks& ranks = runtime.ranks();
  const bool uses_memory = settings.inputs.texts || settings.output.memory;
  if (uses_memory && (settings.resume || settings.time_limit))
    throw input_error("{} and {} need files as the inputs and the output", key("resume"), key("time-limit"));
  const bool resumable =
      !uses_memory &&
      ranks.sum(ranks.is_root() && std::ranges::all_of(settings.inputs.paths, can_be_read_again) ? 1 : 0) > 0;
  if (!resumable && (settings.resume || settings.time_limit))
    throw input_error("a pipe cannot be read again, so it takes no {} or {}\nGive the file itself.",
                      key("resume"), key("time-limit"));
  std::optional<Run> clock;
  if (resumable) clock.emplace(runtime, RunSettings{.time_limit = settings.time_limit}, settings.sources);
  ImportResult result;
  if (!ranks.is_root()) serve_shares(settings.inputs, runtime);
  ranks.on_root([&] {
    ShareReaders readers(ranks);
    if (!resumable) readers.dismiss();  // a pipe is the root's alone
    if (!settings.inputs.texts) {
      open_folders(settings.inputs, runtime.threads());
      find_vocabulary(settings, runtime);
    }
    result = Importer(std::move(settings), runtime, clock ? &*clock : nullptr).run(readers);
  });
  result.complete = ranks.sum(result.complete ? 0 : 1) == 0;
  return result;
}

Report import(const ImportSettings& settings, Runtime& runtime) {
  return describe_import(settings, import_corpus(settings, runtime), runtime);
}

}  // namespace

Command import_command() {
  return make_command("corpus import", "Turn text or word counts into a corpus",
                      "/usr/share/dictd/foldoc.index -o foldoc.h5", import);
}

}  // namespace infogeo::drivers
