#pragma once

// The command topics sweep. sweep_runs.cpp trains its runs, sweep.cpp pools them, and sweep_report.cpp tells
// the result.

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "drivers/commands/topics/report.hpp"
#include "drivers/commands/topics/training.hpp"
#include "engine/runtime/deadline.hpp"
#include "engine/topics/compare.hpp"
#include "engine/topics/sweep_record.hpp"

namespace infogeo::drivers {

struct SweepSettings {
  Source corpus;
  Sink folder;
  std::string grid = "10,20,40,80";
  Index seeds = 5;
  std::optional<Index> choice;
  std::optional<Index> test_documents;
  Index split_seed = 0;
  double match = topics::default_match;
  LdaTrainSettings training;  // of every run
  TopicReportSettings report;

  void declare(SettingList& list);
};

struct SweepRun {
  Index topics;
  Index number;  // among the seeds
  bool is_shuffled = false;
};

/// A sweep's runs, each a model file and its own checkpoint in FOLDER/runs. All calls are collective.
class SweepRuns {
 public:
  /// `training` has its method and budget filled in.
  SweepRuns(std::filesystem::path folder, LdaTrainSettings training, Runtime& runtime);

  /// Whether the folder holds any run.
  static bool exist_in(const std::filesystem::path& folder);

  /// Trains or resumes the runs. Returns false if a signal or the time limit has stopped them.
  bool train(std::vector<SweepRun> runs, const Source& corpus);
  /// Whether any run has taken a step since this object was made.
  bool have_advanced() const { return have_advanced_; }
  Index finished() const { return finished_; }

  std::vector<topics::ModelFile> open(const std::vector<SweepRun>& runs) const;

 private:
  struct Outcome {
    std::int64_t finished = 0;
    std::int64_t advanced = 0;
  };

  std::filesystem::path path_of(const SweepRun& run) const;
  /// Puts the runs that have a file first, so that one with other settings is met before any work.
  void put_in_order(std::vector<SweepRun>& runs) const;
  bool must_stop() const;
  Outcome train_one(const SweepRun& run, const Source& corpus, const Ranks& ranks) const;
  void remove_all_but(std::span<const SweepRun> runs) const;

  std::filesystem::path folder_;
  LdaTrainSettings training_;
  Runtime& runtime_;
  Deadline deadline_;
  bool replaces_;  // the runs of an earlier sweep are still to be removed
  bool have_advanced_ = false;
  Index finished_ = 0;
};

void write_sweep_table(const topics::SweepRecord& record, const OutputFile& output);
Report describe_sweep(const topics::ModelFile& consensus, const std::string& page);

}  // namespace infogeo::drivers
