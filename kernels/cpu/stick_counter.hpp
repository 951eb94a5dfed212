#pragma once

#include <vector>

#include "kernels/cpu/topic_simd.hpp"

namespace infogeo::cpu {

/// TopicKernels::stick_counts. Threads share out the documents to fit them, and then the rows to sum them, so
/// that they need no atomics.
class StickCounter {
 public:
  StickCounter(int threads, const TopicSimd& simd) : threads_(threads), simd_(simd), scratches_(threads) {}

  void count(const Documents& documents, const WordWeights& weights, const StickFit& fit,
             const ExpectedCounts& counts, View<std::int64_t> uses);

 private:
  /// Gives the documents from `first` on their places, as many as the scratch memory is to hold at once.
  void start_round(const Documents& documents, Index first, Index sticks);
  void add_rows(const Documents& documents, Index first, const WordWeights& weights,
                const ExpectedCounts& counts, Index part) const;
  static void post(const Documents& documents, Index d, const BrokenSticks& sticks,
                   const ExpectedCounts& counts);

  int threads_;
  TopicSimd simd_;
  std::vector<FitScratch> scratches_;
  std::vector<BrokenSticks> round_;
  Scratch<float> shares_;
};

}  // namespace infogeo::cpu
