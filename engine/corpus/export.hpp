#pragma once

#include "engine/corpus/corpus.hpp"
#include "engine/runtime/settings.hpp"

namespace infogeo {

struct ExportSettings {
  std::string corpus;
  Sink output;
  std::string format = "auto";

  void declare(SettingList& list);
};

/// Runs on the calling rank. Returns the files: the counts, their words, and any notes on the documents.
std::vector<std::string> export_corpus(const ExportSettings& settings);

}  // namespace infogeo
