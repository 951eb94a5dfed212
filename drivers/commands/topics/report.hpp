#pragma once

// `topics report`, which `topics sweep` also ends with.

#include "drivers/commands/command.hpp"
#include "drivers/commands/topics/effects.hpp"
#include "engine/topics/inference.hpp"

namespace infogeo::drivers {

struct TopicReportSettings {
  Source model;
  Source corpus;  // may be empty
  Sink output;
  EffectFlags effects;
  bool snippets = false;  // whether the page quotes the top documents
  topics::InferenceSettings fit;

  void declare(SettingList& list);
  /// Only `effects` and `snippets`, which say what the page holds.
  void declare_content(SettingList& list);
};

/// Throws unless `corpus` has what the settings ask for. It needs no model, so call it before training.
/// Collective.
void require_report_inputs(const TopicReportSettings& settings, const CorpusFile& corpus, Runtime& runtime);

/// Collective; the result is the root's.
Report write_topic_report(const TopicReportSettings& settings, Runtime& runtime);

}  // namespace infogeo::drivers
