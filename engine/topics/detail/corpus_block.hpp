#pragma once

#include "engine/corpus/corpus.hpp"
#include "kernels/core/range.hpp"

namespace infogeo::topics {

/// HDF5 reads for one thread at a time, and the checks take about five times as long.
constexpr int most_survey_threads = 6;

/// Consecutive documents of a corpus.
struct CorpusBlock {
  CorpusBlock(const Corpus& corpus, Range chosen)
      : documents(chosen), set(corpus.read(chosen.first, chosen.last)) {}

  /// By its number in the corpus.
  Document operator[](Index d) const { return set[d - documents.first]; }

  Range documents;
  DocumentSet set;
};

}  // namespace infogeo::topics
