#pragma once

#include "engine/evolution/objectives/journal_file.hpp"
#include "engine/evolution/objectives/objectives.hpp"

namespace infogeo::evolution {

/// An intact record, with a digest in place of its point.
struct JournalEntry {
  Evaluation evaluation;
  std::uint64_t digest;
  Index file;  // a place in `journal_files`
  Index record;
};

/// Unless the run resumes, removes the journal of an earlier one, or refuses to without `overwrite`.
/// Collective.
void clear_old_journal(const ObjectiveContext& context);

[[noreturn]] void refuse_changed_objective(const std::string& resumed, const std::string& what);

/// Every evaluation that a run has finished, so that a resumed run repeats none.
class Journal {
 public:
  /// Takes up what any rank of an earlier job has left, if that was for the same objective. If not, and
  /// changes are accepted, that journal is moved aside. Collective.
  Journal(const ObjectiveContext& context, Attributes identity, std::string program_files = "");

  /// Looks among the evaluations of earlier jobs.
  std::optional<Evaluation> find(Index number, Point point);
  void append(const Evaluation& evaluation, Point point);

 private:
  const Runtime& runtime_;
  bool warned_ = false;
  std::filesystem::path path_;
  JournalHeader header_;
  std::string program_files_;  // as `describe_files` gives them
  std::vector<JournalEntry> earlier_;
  std::optional<JournalWriter> writer_;  // opened late, so that a job that never starts leaves nothing
};

struct ExportSummary {
  Index evaluations = 0;
  Index failures = 0;
};

/// Writes the journal beside a state file as a table, in the order of the evaluations' numbers. The job may
/// still be running, so the root alone reads it and gets the summary. Collective.
ExportSummary export_journal(const std::string& state, const Sink& output, Runtime& runtime);

}  // namespace infogeo::evolution
