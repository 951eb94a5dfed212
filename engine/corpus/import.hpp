#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/corpus/formats/formats.hpp"
#include "engine/corpus/vocabulary_choice.hpp"
#include "engine/runtime/runtime.hpp"

namespace infogeo {

/// How text is cut into terms. What is not given comes from --like, or has a default.
struct WordSettings {
  std::string tokens;
  std::string stem;
  bool phrases = false;

  void declare(SettingList& list);
};

struct ImportSettings {
  std::vector<std::string> inputs;
  Sink output;
  std::string format = "auto";
  FormatSettings reading;
  WordSettings words;
  double phrase_threshold = 0.5;
  std::string vocabulary;
  std::string like;
  PruningSettings pruning;
  bool resume = false;
  bool accepts_changes = false;
  std::optional<double> time_limit;
  std::optional<double> checkpoint_every = 600;

  void declare(SettingList& list);
};

struct ImportResult {
  bool complete = true;  // if not, only the documents are counted
  CorpusSize size;
  std::string format;
  Index dropped_terms = 0;
  Index dropped_tokens = 0;
  Index skipped_pages = 0;
  int reading_ranks = 1;
};

/// Collective. The ranks share the reading. The root writes the corpus, and alone has the result.
ImportResult import_corpus(ImportSettings settings, Runtime& runtime);

}  // namespace infogeo
