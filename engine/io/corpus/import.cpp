#include "engine/io/corpus/import.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "engine/io/checksum.hpp"
#include "engine/io/corpus/import_vocabulary.hpp"
#include "engine/io/input_path.hpp"
#include "engine/io/text/word_lists.hpp"
#include "engine/runtime/progress.hpp"
#include "engine/runtime/run_loop.hpp"
#include "kernels/core/error.hpp"

namespace infogeo {
namespace {

namespace fs = std::filesystem;

struct ImportPaused : std::exception {};

bool is_on_disk(const std::string& path) {
  std::error_code ignored;
  return path != "-" && fs::exists(path, ignored);
}

bool can_be_read_again(const std::string& input) {
  std::error_code ignored;
  return input != "-" && !fs::is_other(input, ignored);
}

/// A folder of tables, dumps or counts stands for its files.
void open_folders(ImportSettings& settings) {
  std::vector<std::string> inputs;
  for (const std::string& input : settings.inputs) {
    if (input == "-" || format_by_name(input) != "folder") {
      if (input != "-" && !names_dictd(input)) require_readable_file(input);
      inputs.push_back(input);
      continue;
    }
    const std::vector<std::string> files = files_under(input, settings.reading.match);
    bool has_shards = settings.format != "auto" && settings.format != "folder";
    if (settings.format == "auto") {
      has_shards =
          std::ranges::all_of(files, [](const std::string& file) { return !format_by_name(file).empty(); });
      const std::string head(trim(LineReader(files[0], settings.reading.encoding).head().substr(0, 1024)));
      has_shards = has_shards || head.starts_with("{\"") || head.find("<mediawiki") != std::string::npos;
    }
    has_shards ? inputs.insert(inputs.end(), files.begin(), files.end()) : inputs.insert(inputs.end(), input);
  }
  settings.inputs = std::move(inputs);
}

/// gensim and `corpus export` put the words of counts beside them.
void find_vocabulary(ImportSettings& settings, const Runtime& runtime) {
  if (!settings.vocabulary.empty()) return;
  const auto beside = [&](fs::path path) {
    if (path.extension() != suffix_under_compression(path) && !suffix_under_compression(path).empty() &&
        !is_on_disk(path.string() + ".vocab"))
      path.replace_extension();
    const std::string format = settings.format == "auto" ? format_by_name(path) : settings.format;
    const std::string words = path.string() + ".vocab";
    return std::ranges::count(std::array{"ldac", "mm", "uci", "npz"}, format) > 0 && is_on_disk(words) ? words
                                                                                                       : "";
  };
  for (const std::string& input : settings.inputs) {
    const std::string words = beside(input);
    if (words.empty()) continue;
    if (settings.vocabulary.empty()) settings.vocabulary = words;
    if (read_vocabulary(words, settings.reading.encoding) !=
        read_vocabulary(settings.vocabulary, settings.reading.encoding))
      throw InputError(fmt::format("{} and {} differ\nImport their counts apart, with --like.",
                                   settings.vocabulary, words));
  }
  if (!settings.vocabulary.empty())
    runtime.note(fmt::format("the words are those of {}", settings.vocabulary));
}

class Importer {
 public:
  /// Without a `clock`, there are no checkpoints.
  Importer(ImportSettings settings, const Runtime& runtime, const Run* clock)
      : settings_(std::move(settings)),
        runtime_(runtime),
        clock_(clock),
        partial_(settings_.output.path + ".partial"),
        output_({settings_.output.path, settings_.output.overwrite || settings_.resume}, files_read()) {
    if (clock != nullptr)
      state_.key = import_key(recorded_settings(settings_), files_read(), settings_.reading.match);
  }

  ImportResult run() {
    if (settings_.resume && is_on_disk(settings_.output.path)) {
      if (is_finished()) return finished_before();
      if (!settings_.output.overwrite)
        throw InputError(fmt::format(
            "cannot resume {}: it was made from other inputs or settings\nAdd --overwrite to replace it.",
            settings_.output.path));
    }
    if (!settings_.resume && !settings_.output.overwrite && is_on_disk(partial_))
      throw InputError(
          fmt::format("{} is left from an unfinished import\nAdd --resume to continue it, or --overwrite to "
                      "start afresh.",
                      partial_));
    ImportVocabulary vocabulary(settings_, runtime_);
    const Spool::Use use = settings_.resume ? Spool::Use::resumed : Spool::Use::fresh;
    Spool spool(clock_ != nullptr ? fs::path(partial_) : output_.draft(),
                clock_ != nullptr ? use : Spool::Use::nameless);
    if (spool.checkpoint()) {
      state_.restore(*spool.checkpoint(), partial_);
      runtime_.note(fmt::format("resuming {} after {} documents", partial_, state_.at.documents));
    }
    try {
      read_all(spool, vocabulary);
      if (state_.at.documents == 0)
        throw InputError(
            fmt::format("{} has no {}", input_names(),
                        state_.at.skipped > 0 ? "articles, only redirects and other pages" : "documents"));
      const ImportResult result = write(spool, vocabulary);
      spool.discard();
      return result;
    } catch (const ImportPaused&) {
      return {.complete = false, .size = {state_.at.documents}, .format = state_.format};
    }
  }

 private:
  std::vector<std::string> files_read() const {
    std::vector<std::string> files = settings_.inputs;
    files.insert(files.end(), {settings_.vocabulary, settings_.like, settings_.pruning.stop_words});
    return files;
  }
  std::string input_names() const {
    const std::vector<std::string>& inputs = settings_.inputs;
    return inputs.size() <= 10 ? fmt::format("{}", fmt::join(inputs, ", "))
                               : fmt::format("{} and {} more", inputs[0], inputs.size() - 1);
  }
  bool must_stop() const { return clock_ != nullptr && clock_->must_stop(); }

  bool is_finished() const {
    try {
      return CorpusFile(settings_.output.path).attributes()["import_key"] == Value(Index{crc_of(state_.key)});
    } catch (const InputError&) {
      return false;
    }
  }

  ImportResult finished_before() const {
    const CorpusFile corpus(settings_.output.path);
    runtime_.note(fmt::format("{} is already finished", corpus.name()));
    return {.size = corpus.measure(), .format = to_text(corpus.attributes()["input_format"])};
  }

  void read_all(Spool& spool, ImportVocabulary& vocabulary) {
    const ImportState::Numbers before = state_.at;
    Progress progress(runtime_, "importing", "documents", 0, before.documents);
    Stopwatch since_checkpoint;
    bool is_due = false;
    Intake intake(spool, vocabulary.rules(), runtime_.threads(), [&] {
      progress.update(before.documents + intake.documents());
      is_due = must_stop() || (clock_ != nullptr &&
                               since_checkpoint.seconds() >= settings_.checkpoint_every.value_or(HUGE_VAL));
    });
    const auto end_segment = [&] {
      intake.end_segment();
      state_.at.documents = before.documents + intake.documents();
      state_.at.skipped = before.skipped + intake.skipped();
    };
    for (; state_.at.input < std::ssize(settings_.inputs); ++state_.at.input) {
      Reading reading{settings_.reading, intake, output_.draft(), 0, std::exchange(state_.at.bookmark, {})};
      reading.must_pause = [&] {
        if (can_pause_) return is_due;
        if (must_stop())
          throw Error(
              fmt::format("stopped before the end, and the format {} has no checkpoints", state_.format));
        return false;
      };
      reading.pause = [&](const Bookmark& bookmark) {
        end_segment();
        ImportState saved = state_;
        saved.at.bookmark = bookmark;
        spool.save_checkpoint(saved.packed());
        if (must_stop()) throw ImportPaused();
        is_due = false;
        since_checkpoint = {};
      };
      try {
        read(settings_.inputs[state_.at.input], reading, vocabulary);
      } catch (const InputError&) {
        intake.drain();  // an earlier record's error comes first
        throw;
      }
    }
    end_segment();
  }

  void read(const std::string& input, Reading& reading, ImportVocabulary& vocabulary) {
    std::string name = settings_.format == "auto" && input != "-" ? format_by_name(input) : settings_.format;
    if (name == "auto") name.clear();
    if (name.empty() && !settings_.reading.heading.empty()) name = "lines";
    std::optional<LineReader> lines;
    if (name.empty() || format_named(name).read_lines != nullptr)
      lines.emplace(input, settings_.reading.encoding, runtime_.threads());
    if (name.empty()) name = guess_format(*lines);
    const bool is_first = state_.at.input == 0;
    if (!is_first && name != state_.format)
      throw InputError(fmt::format(
          "{} looks like {}, but the inputs before it like {}\nGive --format, or import them apart.", input,
          name, state_.format));
    state_.format = name;
    settings_.reading.require_used_by(name);
    const Format& format = format_named(name);
    can_pause_ = format.can_pause;
    reading.named_terms = name == "h5ad" && settings_.vocabulary.empty() ? 0 : vocabulary.named_terms();

    lines ? format.read_lines(*lines, reading) : format.read_path(input, reading);
    if (!is_first && reading.kind != state_.at.kind)
      throw InputError(
          fmt::format("{} and the inputs before it differ in whether their words are numbers", input));
    state_.at.kind = reading.kind;
    state_.at.declared_terms = std::max(state_.at.declared_terms, reading.declared_terms);
    vocabulary.accept(reading, input);
    if (reading.remark != remark_)
      runtime_.note(fmt::format("in {}, {}", lines ? lines->name() : input, remark_ = reading.remark));
  }

  ImportResult write(Spool& spool, ImportVocabulary& vocabulary) {
    const RawCorpus raw(spool, vocabulary.rules().phrases, runtime_.threads());
    const VocabularyChoice choice = vocabulary.choose(raw, state_, input_names());
    ImportResult result{.format = state_.format, .skipped_pages = state_.at.skipped};
    Index nonzeros = 0;
    raw.for_each_term([&](const Term& term) {
      if (choice.lookup(term.word) >= 0) {
        nonzeros += term.documents;
      } else if (!raw.is_pair(term)) {
        ++result.dropped_terms;
      }
    });
    output_.require_space(8 * (nonzeros + state_.at.documents));

    CorpusWriter writer(output_);
    DocumentNotes notes;
    Progress progress(runtime_, "writing", "documents", state_.at.documents);
    Index written = 0;
    const auto add = [&](const DocumentSet& documents) {
      if (must_stop()) {
        if (can_pause_) spool.save_checkpoint(state_.packed());
        if (can_pause_) throw ImportPaused();
        throw Error(
            fmt::format("stopped before the end, and the format {} has no checkpoints", state_.format));
      }
      for (Index d = 0; d < documents.size(); ++d) writer.add(documents[d]);
      progress.update(written += documents.size());
    };
    result.dropped_tokens = raw.replay(choice.lookup, add, &notes);
    notes.write(writer.file(), state_.at.documents);

    settings_.format = state_.format;
    Attributes attributes = vocabulary.attributes();
    attributes.merge(recorded_settings(settings_));
    attributes["inputs"] = input_names();
    if (clock_ != nullptr) attributes["import_key"] = Index{crc_of(state_.key)};
    result.size = writer.finish(choice.words, attributes);
    return result;
  }

  ImportSettings settings_;
  const Runtime& runtime_;
  const Run* clock_;
  std::string partial_;
  OutputFile output_;
  ImportState state_;
  bool can_pause_ = true;
  std::string remark_;
};

}  // namespace

void WordSettings::declare(SettingList& list) {
  list.choice("tokens", tokens, {"words", "a-z", "spaces"},
              "Words of any script, runs of those letters, or whatever stands between spaces, as it is")
      .by_default("words")
      .stored_as("tokeniser");
  list.choice("stem", stem, stemmer_languages(),
              "Cut words to their stems, by Snowball's rules for this language")
      .by_default("none");
  list.flag("phrases", phrases, "Join pairs of words that belong together, as in new_york");
}

void ImportSettings::declare(SettingList& list) {
  list.arguments("inputs", inputs,
                 "Folders or files, plain or compressed (gz, bz2, xz, zst); - is standard input");
  list.output(output, "The corpus to write").required();
  std::vector<std::string> formats = {"auto"};
  for (const Format& known : all_formats()) formats.push_back(known.name);
  list.choice("format", format, formats, "auto goes by name and content").stored_as("input_format");
  reading.declare(list);
  words.declare(list);
  list.real("phrase-threshold", phrase_threshold, {0, 1},
            "A phrase's least normalised pointwise mutual information");
  list.text("vocabulary", vocabulary, "FILE",
            "A word a line: the names of the ids, or for text the words to keep")
      .by_default("INPUT.vocab, if counts have one");
  list.text("like", like, "FILE", "Take the vocabulary and tokeniser of this corpus or model")
      .by_default("none");
  pruning.declare(list, true);
  list.flag("resume", resume, "Continue from the checkpoint OUTPUT.partial, or start afresh if there is none")
      .operational();
  list.duration("time-limit", time_limit, "Checkpoint and exit 75 before this much time has passed")
      .by_default("none")
      .operational();
  list.duration("checkpoint-every", checkpoint_every, "Time between checkpoints")
      .by_default("10m")
      .operational();
}

ImportResult import_corpus(ImportSettings settings, Runtime& runtime) {
  const Ranks& ranks = runtime.ranks();
  const bool resumable =
      ranks.sum(ranks.is_root() && std::ranges::all_of(settings.inputs, can_be_read_again) ? 1 : 0) > 0;
  if (!resumable && (settings.resume || settings.time_limit))
    throw InputError(
        "a pipe cannot be read again, so it takes no --resume or --time-limit\nGive the file itself.");
  std::optional<Run> clock;
  if (resumable) clock.emplace(runtime, RunSettings{.time_limit = settings.time_limit}, settings.inputs);
  ImportResult result;
  ranks.on_root([&] {
    open_folders(settings);
    find_vocabulary(settings, runtime);
    result = Importer(std::move(settings), runtime, clock ? &*clock : nullptr).run();
  });
  result.complete = ranks.sum(result.complete ? 0 : 1) == 0;
  return result;
}

}  // namespace infogeo
