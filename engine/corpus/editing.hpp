#pragma once

// New corpora from one that is there. Each runs on the calling rank, and streams.

#include "engine/corpus/vocabulary_choice.hpp"

namespace infogeo {

struct FilterSettings {
  std::string corpus;
  Sink output;
  PruningSettings pruning;
  std::string like;
  Index min_tokens = 0;
  std::string encoding = "utf-8";

  void declare(SettingList& list);
};

CorpusSize filter_corpus(const FilterSettings& settings);

struct SplitSettings {
  std::string corpus;
  Sink output;
  std::string test;
  std::optional<Index> test_documents;

  void declare(SettingList& list);
};

/// The sizes of the training and the test corpus. Both keep the documents' order.
std::array<CorpusSize, 2> split_corpus(const SplitSettings& settings, Index seed);

}  // namespace infogeo
