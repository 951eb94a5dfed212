#include "engine/corpus/import_reading.hpp"

#include <cmath>
#include <thread>

#include "engine/io/errors.hpp"
#include "engine/runtime/progress.hpp"
#include "engine/runtime/shared_input.hpp"

namespace infogeo {
namespace {

/// Whether two readers of a file, whose lines and offsets count from different places, stand at the same
/// byte.
bool is_same_place(const Bookmark& a, const Bookmark& b) {
  return a.point.bit == b.point.bit && a.offset - a.point.byte == b.offset - b.point.byte;
}

/// Converts another reader's `bookmark` to our count of lines and bytes. `theirs` and `ours` are the same
/// place, as each of us counts.
Bookmark recounted(Bookmark bookmark, const Bookmark& theirs, const Bookmark& ours) {
  bookmark.line += ours.line - theirs.line;
  bookmark.offset += ours.offset - theirs.offset;
  bookmark.point.byte += ours.offset - theirs.offset;
  return bookmark;
}

class ImportReading {
 public:
  ImportReading(const ImportInputs& inputs, const WordRules& rules, const ImportHooks& hooks,
                const Runtime& runtime, Spool& spool, ImportState& state)
      : inputs_(inputs),
        rules_(rules),
        hooks_(hooks),
        runtime_(runtime),
        spool_(spool),
        state_(state),
        progress_(runtime, "importing", "documents", 0, state.at.documents) {}

  int run(ShareReaders& readers, const std::filesystem::path& scratch);

 private:
  void read_wave(ShareReaders& readers, const std::filesystem::path& scratch);
  void read_own_share(const Cut& end, const std::filesystem::path& scratch);
  ShareReport await_report(const ShareReaders& readers, int rank) const;
  bool take_over(ShareReaders& readers, int rank);
  void end_input(Findings findings, const std::string& name);

  const ImportInputs& inputs_;
  const WordRules& rules_;
  const ImportHooks& hooks_;
  const Runtime& runtime_;
  Spool& spool_;
  ImportState& state_;
  Progress progress_;
  Stopwatch since_checkpoint_;
  int reading_ranks_ = 1;
  std::string remark_;
  std::string warning_;  // about a rank whose share failed
};

int ImportReading::run(ShareReaders& readers, const std::filesystem::path& scratch) {
  const Index inputs = std::ssize(inputs_.paths);
  while (state_.at.input < inputs)
    readers.size() > 0 ? read_wave(readers, scratch) : read_own_share({inputs}, scratch);
  readers.dismiss();
  if (!warning_.empty()) runtime_.warn(warning_);
  return reading_ranks_;
}

void ImportReading::read_wave(ShareReaders& readers, const std::filesystem::path& scratch) {
  const std::vector<std::string>& inputs = inputs_.paths;
  const std::vector<Cut> ends = plan_wave(inputs_, state_.at.input, state_.at.bookmark, 1 + readers.size());
  if (state_.format == Format::automatic) state_.format = OpenInput(inputs[0], inputs_, 1).format();
  for (int rank = 1; rank < std::ssize(ends); ++rank) {
    const Cut& from = ends[rank - 1];
    const Cut& to = ends[rank];
    readers.start(rank, {{inputs.begin() + from.input, inputs.begin() + to.input + (to.point ? 1 : 0)},
                         from.point,
                         to.point,
                         state_.format,
                         inputs_.options_key,
                         hooks_.named_terms(state_.format),
                         fmt::format("{}.{}", scratch.string(), rank),
                         rules_});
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
  Intake intake(spool_, rules_, runtime_.threads(), [&] {
    progress_.update(before.documents + intake.documents());
    is_due = hooks_.must_stop() || since_checkpoint_.seconds() >= hooks_.checkpoint_every.value_or(HUGE_VAL);
  });
  const auto end_segment = [&] {
    intake.end_segment();
    state_.at.documents = before.documents + intake.documents();
    state_.at.skipped = before.skipped + intake.skipped();
  };
  const auto pause = [&](const Bookmark& bookmark) {
    end_segment();
    state_.at.bookmark = bookmark;
    hooks_.must_stop() ? hooks_.stop() : hooks_.save();
    is_due = false;
    since_checkpoint_ = {};
  };
  try {
    while (state_.at.input < end.input + (end.point ? 1 : 0)) {
      OpenInput input(inputs_.paths[state_.at.input], inputs_, runtime_.threads());
      if (state_.at.input == 0) state_.format = input.format();
      input.require_format(state_.format);
      const bool can_pause = reader_of(state_.format).can_pause;
      Reading reading{
          {}, inputs_.options, intake, scratch, hooks_.named_terms(state_.format), state_.at.bookmark};
      reading.pause = pause;
      reading.must_pause = [&] {
        if (!can_pause && hooks_.must_stop()) hooks_.stop();
        return can_pause && is_due;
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
    if (hooks_.must_stop()) hooks_.stop();
    if (std::optional<ShareReport> report = readers.report(rank)) return std::move(*report);
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

bool ImportReading::take_over(ShareReaders& readers, int rank) {
  ShareReport report = await_report(readers, rank);
  for (Index k = 0; k < std::ssize(report.hashes) && report.failure.empty(); ++k) {
    const std::string& path = inputs_.paths[state_.at.input + k];
    if (report.hashes[k] != sampled_hash(path)) report.failure = "it finds another file at " + path;
  }
  // If the input is at fault, the root now meets the same error, and knows its line.
  if (!report.failure.empty()) {
    warning_ = fmt::format("rank {} could not read its share, so rank 0 read the rest alone: {}", rank,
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
  for (Findings& findings : report.findings) end_input(std::move(findings), inputs_.paths[state_.at.input]);
  if (report.left_at)
    state_.at.bookmark = report.findings.empty() ? recounted(*report.left_at, theirs, ours) : *report.left_at;
  progress_.update(state_.at.documents);
  return true;
}

void ImportReading::end_input(Findings findings, const std::string& name) {
  const std::string& input = inputs_.paths[state_.at.input];
  if (state_.at.input > 0 && findings.kind != state_.at.kind)
    throw input_error("{} and the inputs before it differ in whether their words are numbers", input);
  state_.at.kind = findings.kind;
  state_.at.declared_terms = std::max(state_.at.declared_terms, findings.declared_terms);
  hooks_.accept(findings, input);
  if (findings.remark != remark_) runtime_.note(fmt::format("in {}, {}", name, remark_ = findings.remark));
  ++state_.at.input;
  state_.at.bookmark = {};
}

}  // namespace

int spool_inputs(const ImportInputs& inputs, const WordRules& rules, const ImportHooks& hooks,
                 const std::filesystem::path& scratch, const Runtime& runtime, ShareReaders& readers,
                 Spool& spool, ImportState& state) {
  return ImportReading(inputs, rules, hooks, runtime, spool, state).run(readers, scratch);
}

}  // namespace infogeo
