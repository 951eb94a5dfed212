#pragma once

#include "engine/runtime/runtime.hpp"

namespace infogeo::evolution {

struct ExportSettings {
  std::string state;
  Sink output;

  void declare(SettingList& list);
};

struct ExportSummary {
  Index evaluations = 0;
  Index failures = 0;
};

/// Writes the journal beside a state file as a table, in the order of the evaluations' numbers. The job may
/// still be running. Collective; the summary is the root's.
ExportSummary export_journal(const ExportSettings& settings, Runtime& runtime);

}  // namespace infogeo::evolution
