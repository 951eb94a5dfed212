#pragma once

// `topics report`, which `topics sweep` also ends with.

#include <string>

#include "drivers/commands/command.hpp"
#include "engine/topics/inference.hpp"

namespace infogeo::drivers {

struct TopicReportSettings {
  Source model;
  Source corpus;  // may be empty
  Sink output;
  std::string by;         // the column of the corpus whose effects are shown, or empty
  bool snippets = false;  // whether the page quotes the top documents
  topics::InferenceSettings fit;

  void declare(SettingList& list);
};

/// Throws unless `corpus` has what `by` and `snippets` ask for. It needs no model, so call it before
/// training.
void require_report_inputs(const TopicReportSettings& settings, const CorpusFile& corpus);

/// Collective; the result is the root's.
Report write_topic_report(const TopicReportSettings& settings, Runtime& runtime);

}  // namespace infogeo::drivers
