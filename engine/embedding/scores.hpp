#pragma once

// Points as distributions over their neighbours (Sun and Marchand-Maillet, 2014). Point i gives its neighbour
// j the probability softmax(-tau_i |x_j - x_i|^2).

#include "engine/embedding/cloud.hpp"

namespace infogeo::embedding {

/// Returns each point's locally accumulated information: the length of the curve of its distributions, as tau
/// goes from 0 to infinity. Collective.
Vector local_information(const Cloud& cloud, Index k);

struct GapOptions {
  Index k;
  double perplexity;
  /// Squared distances are multiplied by factors from 1 to this.
  double sharpest;
};

/// Returns each embedding's gap from the data, or NaN if most of its points have collapsed. Collective.
///
/// With y and z a point's calibrated squared distances in the data and in the embedding, softmax(-a y - b z)
/// sweeps a surface as a and b vary. The gap is its area, which is 0 only if y and z are alike.
std::vector<double> embedding_gaps(const Cloud& data, const std::vector<Cloud>& embeddings,
                                   const GapOptions& options);

struct Volumes {
  /// Minus infinity where the neighbours span too few dimensions.
  std::vector<double> logarithms;
  std::vector<double> metrics;  // [points, width, width], if they were asked for
};

/// Every point's distribution, on every rank. Moving point i changes its own distribution, and that of each
/// point that sees it, so its Fisher metric is
///
///   g_i = 4 tau_i^2 Cov_p(.|i) (x) + 4 sum_j tau_j^2 p(i|j) (1 - p(i|j)) (x_j - x_i) (x_j - x_i)^T
class NeighbourModel {
 public:
  /// `scales` has each point's tau, or is empty if they follow from the perplexity. Collective.
  NeighbourModel(const Cloud& cloud, Index k, double perplexity, const std::vector<double>& scales);

  /// The volumes of the `dimension` longest axes of these points' metrics.
  Volumes volumes(Range points, Index dimension, bool with_metrics) const;

 private:
  /// The metric is this times its transpose.
  Matrix root_of_metric(Index point) const;

  const Cloud& cloud_;
  Index k_;
  std::vector<Index> neighbours_;
  std::vector<double> probabilities_;
  std::vector<double> scales_;
  std::vector<std::vector<Index>> seen_by_;
};

}  // namespace infogeo::embedding
