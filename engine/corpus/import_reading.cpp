#include "engine/corpus/import_reading.hpp"

#include <fmt/format.h>

#include "engine/corpus/import_identity.hpp"
#include "engine/corpus/open_input.hpp"
#include "engine/runtime/shared_input.hpp"
#include "kernels/core/error.hpp"

namespace infogeo {
namespace {

/// Whether two readers of a file, whose lines and offsets count from different places, stand at the same
/// byte.
bool is_same_place(const Bookmark& a, const Bookmark& b) {
  return a.point.bit == b.point.bit && a.offset - a.point.byte == b.offset - b.point.byte;
}

/// Another reader's `bookmark` as we count, if its `theirs` is the same place as our `ours`.
Bookmark recounted(Bookmark bookmark, const Bookmark& theirs, const Bookmark& ours) {
  bookmark.line += ours.line - theirs.line;
  bookmark.offset += ours.offset - theirs.offset;
  bookmark.point.byte += ours.offset - theirs.offset;
  return bookmark;
}

}  // namespace

ImportReading::ImportReading(const ImportSettings& settings, const Runtime& runtime,
                             ImportVocabulary& vocabulary, Spool& spool, ImportState& state,
                             ImportPauses pauses)
    : settings_(settings),
      runtime_(runtime),
      vocabulary_(vocabulary),
      spool_(spool),
      state_(state),
      pauses_(std::move(pauses)),
      progress_(runtime, "importing", "documents", 0, state.at.documents) {}

int ImportReading::run(ShareReaders& readers, const std::filesystem::path& scratch) {
  const Index inputs = std::ssize(settings_.inputs);
  while (state_.at.input < inputs)
    readers.size() > 0 ? read_wave(readers, scratch) : read_own_share({inputs}, scratch);
  readers.dismiss();
  if (!complaint_.empty()) runtime_.warn(complaint_);
  return reading_ranks_;
}

void ImportReading::read_wave(ShareReaders& readers, const std::filesystem::path& scratch) {
  const std::vector<std::string>& inputs = settings_.inputs;
  const std::vector<Cut> ends = plan_wave(settings_, state_.at.input, state_.at.bookmark, 1 + readers.size());
  if (state_.format.empty()) state_.format = OpenInput(inputs[0], settings_, 1).format().name;
  for (int rank = 1; rank < std::ssize(ends); ++rank) {
    const Cut& from = ends[rank - 1];
    const Cut& to = ends[rank];
    readers.start(rank, {{inputs.begin() + from.input, inputs.begin() + to.input + (to.point ? 1 : 0)},
                         from.point,
                         to.point,
                         state_.format,
                         setting_lines(recorded_settings(settings_.reading)),
                         vocabulary_.named_terms(),
                         fmt::format("{}.{}", scratch.string(), rank),
                         vocabulary_.rules()});
  }
  read_own_share(ends[0], scratch);
  // A share that does not go on where the one before has ended is left to the next wave.
  for (int rank = 1; rank < std::ssize(ends) && state_.at.input == ends[rank - 1].input; ++rank) {
    if (!take_over(readers, rank)) break;
    reading_ranks_ = std::max(reading_ranks_, rank + 1);
  }
}

void ImportReading::read_own_share(const Cut& end, const std::filesystem::path& scratch) {
  const ImportState::Numbers before = state_.at;
  bool is_due = false;
  Intake intake(spool_, vocabulary_.rules(), runtime_.threads(), [&] {
    progress_.update(before.documents + intake.documents());
    is_due =
        pauses_.must_stop() || since_checkpoint_.seconds() >= pauses_.checkpoint_every.value_or(HUGE_VAL);
  });
  const auto end_segment = [&] {
    intake.end_segment();
    state_.at.documents = before.documents + intake.documents();
    state_.at.skipped = before.skipped + intake.skipped();
  };
  const auto pause = [&](const Bookmark& bookmark) {
    end_segment();
    state_.at.bookmark = bookmark;
    pauses_.must_stop() ? pauses_.stop() : pauses_.save();
    is_due = false;
    since_checkpoint_ = {};
  };
  try {
    while (state_.at.input < end.input + (end.point ? 1 : 0)) {
      OpenInput input(settings_.inputs[state_.at.input], settings_, runtime_.threads());
      const Format& format = input.format();
      if (state_.at.input == 0) state_.format = format.name;
      input.require_format(state_.format);
      const bool names_its_terms = format.name == "h5ad" && settings_.vocabulary.empty();
      Reading reading{{},
                      settings_.reading,
                      intake,
                      scratch,
                      names_its_terms ? 0 : vocabulary_.named_terms(),
                      state_.at.bookmark};
      reading.pause = pause;
      reading.must_pause = [&] {
        if (!format.can_pause && pauses_.must_stop()) pauses_.stop();
        return format.can_pause && is_due;
      };
      if (state_.at.input == end.input) reading.exit = end.point;
      input.read(reading);
      if (reading.left_at) {
        state_.at.bookmark = *reading.left_at;
        break;
      }
      end_input(std::move(reading), input.name());
    }
  } catch (const InputError&) {
    intake.drain();  // an earlier record's error comes first
    throw;
  }
  end_segment();
}

ShareReport ImportReading::await_report(const ShareReaders& readers, int rank) const {
  while (true) {
    if (pauses_.must_stop()) pauses_.stop();
    if (std::optional<ShareReport> report = readers.report(rank)) return std::move(*report);
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

bool ImportReading::take_over(ShareReaders& readers, int rank) {
  ShareReport report = await_report(readers, rank);
  for (Index k = 0; k < std::ssize(report.hashes) && report.failure.empty(); ++k) {
    const std::string& path = settings_.inputs[state_.at.input + k];
    if (report.hashes[k] != sampled_hash(path)) report.failure = "it finds another file at " + path;
  }
  // If the input is at fault, the root now meets the same error, and knows its line.
  if (!report.failure.empty()) {
    complaint_ = fmt::format("rank {} could not read its share, so rank 0 read the rest alone: {}", rank,
                             report.failure);
    readers.dismiss();
    return false;
  }
  const Bookmark ours = state_.at.bookmark;
  const Bookmark theirs = report.entered_at.value_or(Bookmark());
  if (!is_same_place(ours, theirs)) return false;

  readers.collect(rank, spool_);
  state_.at.documents += report.documents;
  state_.at.skipped += report.skipped;
  for (Findings& findings : report.findings)
    end_input(std::move(findings), settings_.inputs[state_.at.input]);
  if (report.left_at)
    state_.at.bookmark = report.findings.empty() ? recounted(*report.left_at, theirs, ours) : *report.left_at;
  progress_.update(state_.at.documents);
  return true;
}

void ImportReading::end_input(Findings findings, const std::string& name) {
  const std::string& input = settings_.inputs[state_.at.input];
  if (state_.at.input > 0 && findings.kind != state_.at.kind)
    throw InputError(
        fmt::format("{} and the inputs before it differ in whether their words are numbers", input));
  state_.at.kind = findings.kind;
  state_.at.declared_terms = std::max(state_.at.declared_terms, findings.declared_terms);
  vocabulary_.accept(findings, input);
  if (findings.remark != remark_) runtime_.note(fmt::format("in {}, {}", name, remark_ = findings.remark));
  ++state_.at.input;
  state_.at.bookmark = {};
}

}  // namespace infogeo
