#include "engine/corpus/import.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "engine/corpus/import_identity.hpp"
#include "engine/corpus/import_inputs.hpp"
#include "engine/corpus/import_reading.hpp"
#include "engine/runtime/progress.hpp"
#include "engine/runtime/run_loop.hpp"
#include "kernels/core/error.hpp"

namespace infogeo {
namespace {

namespace fs = std::filesystem;

struct ImportPaused : std::exception {};

class Importer {
 public:
  /// Without a `clock`, there are no checkpoints.
  Importer(ImportSettings settings, const Runtime& runtime, const Run* clock)
      : settings_(std::move(settings)),
        runtime_(runtime),
        clock_(clock),
        partial_(settings_.output.label + ".partial"),
        output_({settings_.output.label, settings_.output.overwrite || settings_.resume}, files_read()) {
    if (clock != nullptr) identity_.emplace(settings_);
  }

  ImportResult run(ShareReaders& readers) {
    if (settings_.resume && is_on_disk(settings_.output.label)) {
      if (is_finished()) return finished_before();
      if (!settings_.output.overwrite)
        throw InputError(
            fmt::format("cannot resume {}: it was made from other inputs or settings\nAdd {} to replace it.",
                        settings_.output.label, key("overwrite")));
    }
    if (!settings_.resume && !settings_.output.overwrite && is_on_disk(partial_))
      throw InputError(
          fmt::format("{} is left from an unfinished import\nAdd {} to continue it, or {} to start afresh.",
                      partial_, key("resume"), key("overwrite")));
    ImportVocabulary vocabulary(settings_, runtime_);
    const Spool::Use use = settings_.resume ? Spool::Use::resumed : Spool::Use::fresh;
    Spool spool(clock_ != nullptr ? fs::path(partial_) : output_.draft(),
                clock_ != nullptr ? use : Spool::Use::nameless);
    if (spool.checkpoint()) {
      state_ = ImportState::unpacked(*spool.checkpoint());
      identity_->require_key(state_.key, partial_);
      runtime_.note(fmt::format("resuming {} after {} documents", partial_, state_.at.documents));
    }
    try {
      const ImportPauses pauses{[this] { return must_stop(); },
                                clock_ != nullptr ? settings_.checkpoint_every : std::nullopt,
                                [&] { save(spool); }, [&] { stop(spool); }};
      const int reading_ranks =
          ImportReading(settings_, runtime_, vocabulary, spool, state_, pauses).run(readers, output_.draft());
      if (state_.at.documents == 0)
        throw InputError(
            fmt::format("{} has no {}", input_names(),
                        state_.at.skipped > 0 ? "articles, only redirects and other pages" : "documents"));
      ImportResult result = write(spool, vocabulary);
      result.reading_ranks = reading_ranks;
      spool.discard();
      return result;
    } catch (const ImportPaused&) {
      return {.complete = false, .size = {state_.at.documents}, .format = state_.format};
    }
  }

 private:
  std::vector<std::string> files_read() const {
    std::vector<std::string> files = files_of(settings_.inputs, settings_.reading.files);
    std::ranges::copy(word_lists_of(settings_), std::back_inserter(files));
    return files;
  }
  void save(Spool& spool) {
    state_.key = identity_->key();
    spool.save_checkpoint(state_.packed());
  }
  [[noreturn]] void stop(Spool& spool) {
    if (!format_named(state_.format).can_pause)
      throw Error(fmt::format("stopped before the end, and the format {} has no checkpoints", state_.format));
    save(spool);
    throw ImportPaused();
  }
  std::string input_names() const {
    const std::vector<std::string>& inputs = settings_.inputs;
    return inputs.size() <= 10 ? fmt::format("{}", fmt::join(inputs, ", "))
                               : fmt::format("{} and {} more", inputs[0], inputs.size() - 1);
  }
  bool must_stop() const { return clock_ != nullptr && clock_->must_stop(); }

  bool is_finished() const {
    try {
      return identity_->has_made(CorpusFile(settings_.output.label).attributes());
    } catch (const InputError&) {
      return false;
    }
  }

  ImportResult finished_before() const {
    const CorpusFile corpus(settings_.output.label);
    runtime_.note(fmt::format("{} is already finished", corpus.name()));
    return {.size = corpus.measure(), .format = to_text(corpus.attributes()["input_format"])};
  }

  ImportResult write(Spool& spool, ImportVocabulary& vocabulary) {
    const RawCorpus raw(spool, vocabulary.rules().phrases, runtime_.threads(), [&] {
      if (must_stop()) stop(spool);
    });
    const VocabularyChoice choice = vocabulary.choose(raw, state_, input_names(), output_.draft());
    ImportResult result{.format = state_.format, .skipped_pages = state_.at.skipped};
    Index nonzeros = 0;
    raw.for_each_term([&](const Term& term) {
      if (choice.lookup(term.word) >= 0) {
        nonzeros += term.documents;
      } else {
        ++result.dropped_terms;
      }
    });
    output_.require_space(8 * (nonzeros + state_.at.documents));

    CorpusWriter writer(output_);
    DocumentNotes notes;
    Progress progress(runtime_, "writing", "documents", state_.at.documents);
    Index written = 0;
    const auto add = [&](const DocumentSet& documents) {
      for (Index d = 0; d < documents.size(); ++d) writer.add(documents[d]);
      progress.update(written += documents.size());
    };
    result.dropped_tokens = raw.replay(choice.lookup, choice.phrases, add, &notes);
    notes.write(writer.file(), state_.at.documents);

    settings_.format = state_.format;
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

}  // namespace

ImportResult import_corpus(ImportSettings settings, Runtime& runtime) {
  const Ranks& ranks = runtime.ranks();
  const bool resumable =
      ranks.sum(ranks.is_root() && std::ranges::all_of(settings.inputs, can_be_read_again) ? 1 : 0) > 0;
  if (!resumable && (settings.resume || settings.time_limit))
    throw InputError(
        fmt::format("a pipe cannot be read again, so it takes no {} or {}\nGive the file itself.",
                    key("resume"), key("time-limit")));
  std::optional<Run> clock;
  if (resumable) clock.emplace(runtime, RunSettings{.time_limit = settings.time_limit}, settings.inputs);
  ImportResult result;
  if (!ranks.is_root()) serve_shares(settings, runtime);
  ranks.on_root([&] {
    ShareReaders readers(ranks);
    if (!resumable) readers.dismiss();  // a pipe is the root's alone
    open_folders(settings, runtime.threads());
    find_vocabulary(settings, runtime);
    result = Importer(std::move(settings), runtime, clock ? &*clock : nullptr).run(readers);
  });
  result.complete = ranks.sum(result.complete ? 0 : 1) == 0;
  return result;
}

}  // namespace infogeo
