#pragma once

#include "engine/corpus/import_vocabulary.hpp"
#include "engine/corpus/share_readers.hpp"
#include "engine/runtime/progress.hpp"

namespace infogeo {

/// How an import heeds its clock.
struct ImportPauses {
  std::function<bool()> must_stop;
  std::optional<double> checkpoint_every;
  /// Saves the state, which the spool then matches.
  std::function<void()> save;
  /// Saves it if the format has checkpoints, and throws.
  std::function<void()> stop;
};

/// The first phase of an import, on the root: brings all the inputs into the spool, in their order.
class ImportReading {
 public:
  ImportReading(const ImportSettings& settings, const Runtime& runtime, ImportVocabulary& vocabulary,
                Spool& spool, ImportState& state, ImportPauses pauses);

  /// `scratch` is a free name for a nameless file. Returns how many ranks have read a share.
  int run(ShareReaders& readers, const std::filesystem::path& scratch);

 private:
  void read_wave(ShareReaders& readers, const std::filesystem::path& scratch);
  void read_own_share(const Cut& end, const std::filesystem::path& scratch);
  ShareReport await_report(const ShareReaders& readers, int rank) const;
  bool take_over(ShareReaders& readers, int rank);
  void end_input(Findings findings, const std::string& name);

  const ImportSettings& settings_;
  const Runtime& runtime_;
  ImportVocabulary& vocabulary_;
  Spool& spool_;
  ImportState& state_;
  ImportPauses pauses_;
  Progress progress_;
  Stopwatch since_checkpoint_;
  int reading_ranks_ = 1;
  std::string remark_;
  std::string complaint_;  // about a rank whose share failed
};

}  // namespace infogeo
