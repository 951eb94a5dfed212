#pragma once

#include <optional>
#include <string>

#include "engine/io/hdf5.hpp"
#include "engine/io/output_file.hpp"
#include "engine/runtime/deadline.hpp"
#include "engine/runtime/runtime.hpp"

namespace infogeo {

class CheckpointWriter;

/// What every long job takes.
struct RunSettings {
  Sink output;
  bool resume = false;
  std::optional<Index> steps;
  std::optional<double> time_limit;
  std::optional<double> checkpoint_every = 600;
  std::optional<Index> checkpoint_steps;
};

/// Clocks and signals differ between ranks, so each votes, and the votes ride in a collective of the step.
struct StopVotes {
  Index signalled = 0;
  Index out_of_time = 0;
  Index checkpoint_due = 0;

  /// Sums the votes over ranks, and with them one number of the step's own, which it returns.
  Index count_with(const Ranks& ranks, Index number);
};

/// What a checkpoint says of its run.
struct RunStatus {
  bool complete = false;
  std::string stop_reason = "running";
  Attributes settings;  // as given to Run::finish

  static RunStatus of(const Hdf5File& checkpoint);
  Attributes attributes() const {
    Attributes all = {{"complete", complete}, {"stop_reason", stop_reason}};
    all.insert(settings.begin(), settings.end());
    return all;
  }
};

/// For whoever reads a long job's output.
void warn_if_unfinished(const Hdf5File& checkpoint, const Runtime& runtime);

/// An iterative job whose state is the same on every rank.
class Job {
 public:
  virtual ~Job() = default;

  virtual Index steps_done() const = 0;
  /// The job's own budget, and the stop reason when it is spent.
  virtual Index last_step() const = 0;
  virtual std::string budget_name() const = 0;
  /// The stop reason, once the job has come to an end of its own.
  virtual std::string ending() const { return {}; }
  /// Whether a step heeds Run::must_stop, and may so end with nothing done.
  virtual bool stops_within_a_step() const { return false; }

  virtual std::string activity() const { return "training"; }
  /// What progress counts, and how many of them the first `steps` steps take, from those done on.
  virtual std::string item_name() const = 0;
  virtual Index items_in(Index steps) const = 0;

  /// Must call `votes.count_with` once.
  virtual void step(StopVotes& votes) = 0;

  /// Before each snapshot, for state that is spread over the ranks. Collective.
  virtual void collect() {}
  /// Copies the state to the host, and returns what writes it to the output's draft. That runs on another
  /// thread during later steps, so it may read of the job only what never changes. Called on the root alone,
  /// and not again until the last one is written.
  /// Must not alter what later steps compute.
  virtual std::function<void(const OutputFile&)> snapshot(const RunStatus& status) = 0;

  /// Whether the state is too large to copy. Then `write_together` takes the place of `snapshot`, and no step
  /// runs while it writes the draft. It is collective, and the root has the `output`.
  virtual bool is_sharded() const { return false; }
  virtual void write_together(const RunStatus& /*status*/, const OutputFile* /*output*/) {}
};

struct RunResult {
  RunStatus status;
  Index steps = 0;     // in all
  Index items = 0;     // in this run
  double seconds = 0;  // of this run's steps and the checkpoints between them
};

/// The names under which a checkpoint, if there is one, keeps the columns of its table.
inline std::vector<std::string> recorded_columns(const Hdf5File* checkpoint, const std::string& dataset) {
  return checkpoint != nullptr && checkpoint->has(dataset) ? checkpoint->dataset(dataset).read_strings()
                                                           : std::vector<std::string>();
}

/// A long job from its output's lock to its last checkpoint.
class Run {
 public:
  /// Claims the output, before any long work. Without one, nothing is saved. Collective.
  Run(Runtime& runtime, RunSettings settings, const std::vector<Source>& inputs);

  /// The output file, if the job is to continue from it, or else null. It is open until `finish`. Collective.
  const Hdf5File* open_checkpoint(const FileFormat& format);
  const Hdf5File* checkpoint() const { return checkpoint_ ? &*checkpoint_ : nullptr; }
  Index seed() const { return runtime_.seed(); }
  /// The value of a budget's setting, which is the checkpoint's unless it is given, and may only grow.
  Index resumed_budget(const std::string& name, std::optional<Index> given) const;

  /// Whether a signal has come to this rank, or the time is all but up.
  bool must_stop() const;

  /// Throws unless the disk has room. Collective.
  void plan_checkpoints(Index bytes);

  /// Steps until the budget is spent, a signal comes or time runs out. Each checkpoint records `settings`.
  RunResult finish(Job& job, Attributes settings = {});

 private:
  void save(Job& job, RunStatus status, CheckpointWriter* writer);
  StopVotes vote(double step_seconds, const CheckpointWriter* writer) const;

  Runtime& runtime_;
  RunSettings settings_;
  Attributes recorded_;
  std::optional<OutputFile> output_;  // on the root
  bool resumes_ = false;
  std::optional<Hdf5File> checkpoint_;
  Deadline deadline_;
  double expected_write_seconds_ = 0;
  double snapshot_seconds_ = 0;
  Stopwatch since_save_;
};

}  // namespace infogeo
