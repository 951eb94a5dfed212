#pragma once

#include <string>

#include "engine/topics/training.hpp"

namespace infogeo::topics {

struct ReportSettings {
  std::string model;
  std::string corpus;  // may be empty
  Sink output;
  InferenceSettings fit;

  void declare(SettingList& list);
};

struct ReportResult {
  Index topics = 0;
  Index topics_in_use = 0;
  Index documents = 0;
  double coherence = 0;  // the topics' mean; NaN without documents
  Index bytes = 0;
};

/// Writes one self-contained HTML page for exploring a model. Collective; the result is the root's.
ReportResult write_report(const ReportSettings& settings, Runtime& runtime);

}  // namespace infogeo::topics
