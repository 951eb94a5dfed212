#pragma once

#include "engine/corpus/corpus_file.hpp"
#include "engine/runtime/runtime.hpp"

namespace infogeo::topics {

struct GenerateSettings {
  Sink output;
  Index documents = 10000;
  Index terms = 7700;
  Index length = 127;
  Index topics = 100;
  double zipf = 1.2;
  double length_spread = 0;

  void declare(SettingList& list);
};

/// Draws a corpus from LDA with alpha = 1/K. Each planted topic is Zipf's law over its own order of the
/// words. Runs on the calling rank alone.
CorpusSize generate_corpus(const GenerateSettings& settings, const Runtime& runtime);

}  // namespace infogeo::topics
