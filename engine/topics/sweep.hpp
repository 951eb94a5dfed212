#pragma once

// A sweep over numbers of topics and seeds: the corpora that it makes of the user's, and the judging of its
// runs.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/corpus/corpus_file.hpp"
#include "engine/io/output_file.hpp"
#include "engine/topics/pooled_scores.hpp"
#include "engine/topics/sweep_record.hpp"

namespace infogeo::topics {

/// Reads the corpus once, and holds out a tenth of the documents that have two distinct words, at most
/// 10,000, or else `test_documents`. Copies of a document stay together, since one on each side would reward
/// a model for learning it by heart. The parts have no ids, titles, columns or snippets.
void hold_out_documents(const CorpusFile& corpus, std::optional<Index> test_documents, Index seed,
                        const OutputFile& train, const OutputFile& test);

/// Writes a corpus with the same lengths and word frequencies, whose tokens are all drawn independently. Any
/// topic in it is chance.
void write_shuffled(const CorpusFile& corpus, Index seed, const OutputFile& output);

/// What a model that was trained on the corpus records of it. Collective.
std::string fingerprint_of(const CorpusFile& corpus, Runtime& runtime);

/// Judges the runs of each number of topics.
class SweepScores {
 public:
  /// Coherence is measured in `training`. `match` is the least similarity of topics that recur. Collective.
  SweepScores(const Source& test, Index split_seed, const CorpusFile& training, double match,
              Runtime& runtime);

  /// Takes the runs of the next number of topics. Collective.
  void add(std::span<const ModelFile> runs);
  /// Of the numbers of topics that score within two standard errors of the best, the one whose topics are
  /// most often stable, and of equals the least. Collective.
  Index choice() const;

  /// Writes the consensus of the runs of one number of topics, with their stability against that of two runs
  /// on `shuffled` tokens. On the root.
  SweepRecord write_consensus(std::span<const ModelFile> runs, std::span<const ModelFile> shuffled,
                              Hdf5File& file) const;

 private:
  Runtime& runtime_;
  CompletionTest test_;
  const CorpusFile& training_;
  double match_;
  // On the root.
  std::vector<Replicates> scores_;
  std::vector<SweepPoint> points_;
};

}  // namespace infogeo::topics
