#include "engine/runtime/run_loop.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <functional>
#include <future>

#include "engine/io/background.hpp"
#include "engine/io/errors.hpp"
#include "engine/io/hdf5.hpp"
#include "engine/io/output_file.hpp"
#include "engine/io/source.hpp"
#include "engine/runtime/clock.hpp"
#include "engine/runtime/progress.hpp"
#include "engine/runtime/shared_input.hpp"
#include "engine/runtime/signals.hpp"

namespace infogeo {

/// Writes one checkpoint at a time, while the job goes on.
class CheckpointWriter {
 public:
  /// `expected_seconds` stands until a write has been timed.
  CheckpointWriter(const OutputFile& output, double expected_seconds)
      : output_(output), seconds_(expected_seconds) {}

  /// `write_draft` makes the file, which is then published. Call `wait` first.
  void start(std::function<void(const OutputFile&)> write_draft);
  /// Throws what the last write threw.
  void wait();

  bool is_busy() const;
  bool has_failed() const { return failed_; }
  /// How long a write takes.
  double seconds() const { return seconds_; }

 private:
  const OutputFile& output_;
  std::atomic<double> seconds_;
  std::atomic<bool> failed_ = false;
  std::future<void> writing_;
  Background background_;
};

void CheckpointWriter::start(std::function<void(const OutputFile&)> write_draft) {
  writing_ = background_.submit([this, write = std::move(write_draft)] {
    const Stopwatch writing;
    try {
      {
        const Hdf5Turn turn;
        write(output_);
      }
      output_.publish();
    } catch (...) {
      failed_ = true;
      throw;
    }
    seconds_ = writing.seconds();
  });
}

void CheckpointWriter::wait() {
  if (writing_.valid()) writing_.get();
}

bool CheckpointWriter::is_busy() const {
  return writing_.valid() && writing_.wait_for(std::chrono::seconds(0)) != std::future_status::ready;
}

Index StopVotes::count_with(const Ranks& ranks, Index number) {
  std::array values = {signalled, out_of_time, checkpoint_due, number};
  ranks.sum(values);
  *this = {values[0], values[1], values[2]};
  return values[3];
}

RunStatus RunStatus::of(const Hdf5File& checkpoint) {
  return {checkpoint.attribute<bool>("complete"), checkpoint.attribute<std::string>("stop_reason")};
}

void warn_if_unfinished(const Hdf5File& checkpoint, const Runtime& runtime) {
  if (const RunStatus status = RunStatus::of(checkpoint); !status.complete) {
    runtime.warn(
        fmt::format("{} is a checkpoint of a run that is not complete (stop reason: {}); {} finishes it",
                    checkpoint.name(), status.stop_reason, key("resume")));
  }
}

Run::Run(Runtime& runtime, RunSettings settings, const std::vector<Source>& inputs)
    : runtime_(runtime),
      settings_(std::move(settings)),
      deadline_(runtime, settings_.time_limit, settings_.output.memory == nullptr) {
  const std::string& path = settings_.output.label;
  const bool is_memory = settings_.output.memory != nullptr;  // then a checkpoint would save nothing
  if (is_memory) {
    settings_.checkpoint_every.reset();
  } else {
    stop_on_signals();
  }
  if ((path.empty() || is_memory) && settings_.resume)
    throw input_error("{} needs {}", key("resume"), key("output"));
  runtime_.ranks().on_root([&] {
    std::error_code ignored;
    if (!is_memory && std::filesystem::is_regular_file(path, ignored) && !settings_.resume &&
        !settings_.output.overwrite) {
      throw InputError(fmt::format("{} already exists\nAdd {} to continue it, or {} to replace it.", path,
                                   key("resume"), key("overwrite")),
                       ErrorCode::output_exists);
    }
    if (!path.empty())
      output_.emplace(Sink{path, settings_.resume || settings_.output.overwrite, settings_.output.memory},
                      inputs);
    resumes_ = settings_.resume && std::filesystem::exists(path);
  });
  resumes_ = runtime_.ranks().sum(resumes_ ? 1 : 0) > 0;
}

const Hdf5File* Run::open_checkpoint(const FileFormat& format) {
  if (!resumes_) return nullptr;
  require_same_on_all_ranks(runtime_.ranks(), settings_.output.label);
  runtime_.ranks().on_each([&] { checkpoint_ = Hdf5File::open(settings_.output.label, format); });
  return &*checkpoint_;
}

Index Run::resumed_budget(const std::string& name, std::optional<Index> given) const {
  std::string attribute = name;
  std::ranges::replace(attribute, '-', '_');
  const auto before = checkpoint_->attribute<Index>(attribute);
  if (given.value_or(before) < before)
    throw input_error("cannot resume {}: {} was {} and is now {}\nA budget can only grow.",
                      checkpoint_->name(), key(name), before, *given);
  return given.value_or(before);
}

bool Run::must_stop() const {
  return stop_requested() || deadline_.is_within(3 * expected_write_seconds_, 2);
}

void Run::plan_checkpoints(Index bytes) {
  // A new checkpoint is written while the one before still stands.
  runtime_.ranks().on_root([&] {
    if (output_) output_->require_space((resumes_ ? 1 : 2) * bytes);
  });
  constexpr double slow_disk_bytes_per_second = 1e8;
  expected_write_seconds_ = static_cast<double>(bytes) / slow_disk_bytes_per_second;
}

/// The root, which alone has a writer, keeps the time.
StopVotes Run::vote(double step_seconds, const CheckpointWriter* writer) const {
  StopVotes votes;
  votes.signalled = stop_requested() ? 1 : 0;
  if (runtime_.ranks().is_root()) {
    // A vote acts after this step. If we wait, the next step must fit too, and those still queued on a GPU,
    // and a checkpoint under way, the last one, and the exit.
    const double steps = runtime_.device().is_host() ? 3 : 6;
    const double saves = 3 * (snapshot_seconds_ + (writer != nullptr ? writer->seconds() : 0));
    votes.out_of_time = deadline_.is_within(steps * step_seconds + saves, 1) ? 1 : 0;
  }
  if (writer == nullptr) return votes;
  const bool due = settings_.checkpoint_every && since_save_.seconds() >= *settings_.checkpoint_every;
  // The next save is where all ranks learn of a failed one.
  votes.checkpoint_due = (due && !writer->is_busy()) || writer->has_failed() ? 1 : 0;
  return votes;
}

void Run::save(Job& job, RunStatus status, CheckpointWriter* writer) {
  status.settings = recorded_;
  if (settings_.output.label.empty()) return;
  runtime_.phases().enter(Phase::checkpoint);
  job.collect();
  if (job.is_sharded()) {
    runtime_.ranks().on_root([&] { writer->wait(); });
    const Stopwatch writing;
    job.write_together(status, output_ ? &*output_ : nullptr);
    if (writer != nullptr) writer->start([](const OutputFile& /*written*/) {});
    snapshot_seconds_ = writing.seconds();
    since_save_ = {};
    return;
  }
  runtime_.ranks().on_root([&] {
    writer->wait();
    since_save_ = {};
    writer->start(job.snapshot(status));
    snapshot_seconds_ = since_save_.seconds();
  });
}

RunResult Run::finish(Job& job, Attributes settings) {
  recorded_ = std::move(settings);
  const RunStatus stored = checkpoint_ ? RunStatus::of(*checkpoint_) : RunStatus();
  checkpoint_.reset();
  const Index first_step = job.steps_done();
  const Index last_step = std::min(job.last_step(), settings_.steps.value_or(job.last_step()));
  if (last_step < first_step) {
    throw input_error("cannot resume {}: it has done {} steps, and {} is now {}", settings_.output.label,
                      first_step, key("steps"), last_step);
  }
  if (stored.complete && (first_step == last_step || !job.ending().empty())) {
    runtime_.note(fmt::format("{} is already finished", settings_.output.label));
    return {stored, first_step};
  }
  if (resumes_) runtime_.note(fmt::format("resuming {} after step {}", settings_.output.label, first_step));

  RunStatus status{true, last_step == job.last_step() ? job.budget_name() : "steps"};
  std::unique_ptr<CheckpointWriter> writer;  // here, because it must end before the job does
  if (output_) writer = std::make_unique<CheckpointWriter>(*output_, expected_write_seconds_);
  const Index first_items = job.items_in(first_step);
  const Stopwatch running;
  {
    Progress progress(runtime_, job.activity(), job.item_name(), job.items_in(last_step), first_items);
    double longest_step = 0;
    while (job.steps_done() < last_step && job.ending().empty()) {
      const Stopwatch stepping;
      StopVotes votes = vote(job.stops_within_a_step() ? 0 : longest_step, writer.get());
      job.step(votes);
      longest_step = std::max(longest_step, stepping.seconds());
      progress.update(job.items_in(job.steps_done()));

      if (job.steps_done() == last_step || !job.ending().empty()) break;
      if (votes.signalled > 0 || votes.out_of_time > 0) {
        status = {false, votes.signalled > 0 ? "signal" : "time-limit"};
        break;
      }
      const bool step_due = settings_.checkpoint_steps && job.steps_done() % *settings_.checkpoint_steps == 0;
      if (step_due || votes.checkpoint_due > 0) save(job, {}, writer.get());
    }
  }
  if (!job.ending().empty()) status = {true, job.ending()};
  runtime_.device().synchronize();
  const double seconds = running.seconds();
  save(job, status, writer.get());
  runtime_.ranks().on_root([&] {
    if (writer) writer->wait();
  });
  runtime_.phases().leave();
  return {status, job.steps_done(), job.items_in(job.steps_done()) - first_items, seconds};
}

}  // namespace infogeo
