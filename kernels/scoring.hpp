#pragma once

// What follows a document's fit: its proportions, and how well they predict other words.

#include "kernels/topics.hpp"

namespace infogeo {

/// Every call is queued on the device's stream. Sums are in f64, in an order set by the document alone.
class ScoringKernels {
 public:
  virtual ~ScoringKernels() = default;

  /// Divides each row of `gamma`, [documents, K], by its sum. Moves 8 bytes a cell.
  virtual void normalise(View<float, 2> gamma) = 0;

  /// sums[d] = the sum over document d's entries of count[v] log(sum over k of theta[d, k] weight[v, k]).
  /// 2 flops and 4 bytes for each entry and topic.
  virtual void log_likelihoods(const Documents& documents, const WordWeights& weights,
                               View<const float, 2> theta, View<double> sums) = 0;
};

}  // namespace infogeo
