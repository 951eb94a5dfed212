#pragma once

// One model from several runs with the same number of topics, and how well each of its topics recurs.

#include <span>
#include <vector>

#include "engine/topics/model_file.hpp"
#include "engine/topics/sweep_record.hpp"
#include "kernels/core/device.hpp"

namespace infogeo::topics {

/// The similarities that a consensus keeps in memory, of 4 bytes each.
constexpr Index most_consensus_similarities = Index{1} << 28;

/// Lines up the topics of two or more runs of LDA, so that each has one version in every run. It runs on the
/// calling rank, and the runs' topics stay in their files.
class Consensus {
 public:
  Consensus(std::span<const ModelFile> runs, Device& device);

  Index topics() const { return runs_[0].topics(); }

  /// For each topic, the least similarity at which two of its versions match: `least`, or more if runs on
  /// `shuffled` tokens agree as well as that.
  std::vector<double> bars(double least, const Consensus* shuffled) const;
  /// The similarity that 95% of the unseeded topics do not exceed.
  double high_similarity() const;

  /// A topic is stable if its versions match in at least half of the pairs of runs.
  std::vector<TopicStability> stability(std::span<const double> bars) const;

  /// Writes each topic as the mean of the versions that match its most central one, and the runs as members.
  void write(std::span<const double> bars, Hdf5File& file) const;

 private:
  Index runs() const { return std::ssize(runs_); }
  /// Of row `i` of run `a` and row `j` of another run.
  double similarity(Index a, Index i, Index b, Index j) const;
  /// Of the versions of a topic in two runs.
  double agreement(Index topic, Index a, Index b) const {
    return similarity(a, rows_[a][topic], b, rows_[b][topic]);
  }
  double mean_agreement(Index topic) const;
  /// Gives a run's rows to the topics whose versions in the first `aligned` other runs they are most like.
  /// Returns whether anything moved.
  bool align(Index run, Index aligned);
  void sort_by_share(const std::vector<std::vector<double>>& shares);
  /// [runs, topics]: what each version weighs in its topic.
  std::vector<float> weights(std::span<const double> bars) const;

  std::span<const ModelFile> runs_;
  std::vector<Index> unseeded_;             // a seeded topic has the same row in every run, and these do not
  std::vector<std::vector<float>> tables_;  // [topics, topics] for each pair of runs
  std::vector<std::vector<Index>> rows_;    // for each run, the row of its version of each topic
};

}  // namespace infogeo::topics
