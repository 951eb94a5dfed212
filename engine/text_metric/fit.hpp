#pragma once

// Documents as points of the simplex, under Lebanon's (2005) learned metric: a weight lambda for each term.

#include "engine/corpus/corpus.hpp"
#include "engine/maths/linear_algebra.hpp"
#include "engine/runtime/runtime.hpp"

namespace infogeo::text_metric {

struct FitOptions {
  /// The precision of a normal prior on each log lambda.
  double penalty = 1;
  double tolerance = 1e-5;
  Index iterations = 2000;
};

struct FittedMetric {
  Vector lambda;
  Index documents = 0;  // that are not empty
  Index iterations = 0;
  bool converged = false;
  /// The mean over the documents, less its value under Fisher's own metric.
  double log_likelihood_gain = 0;
  double log_normaliser = 0;
};

/// Maximises the penalised likelihood of a corpus of 2 or more terms. Collective.
FittedMetric fit_metric(const Corpus& corpus, const FitOptions& options, std::optional<Index> cache_mebibytes,
                        Runtime& runtime);

/// Z, the integral over the simplex of (x . lambda)^(V / 2) times the product of the sqrt(x_i) (Lebanon,
/// 2005).
struct Normaliser {
  double logarithm;
  /// The derivatives of log Z in the logarithms of lambda. They sum to V / 2.
  Vector shares;
};

/// Computes Z for any V of 2 or more, in time proportional to V.
Normaliser lebanon_normaliser(const Vector& lambda);

}  // namespace infogeo::text_metric
