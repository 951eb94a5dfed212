#pragma once

// The hierarchical Dirichlet process of Hoffman, Blei, Wang and Paisley (2013), in doubles and dense loops.

#include "tests/reference/lda.hpp"

namespace infogeo::reference {

/// E log of each weight, where stick k is Beta(1 + sizes[k], concentration + the later sizes) and the last
/// takes all that is left.
Vector expected_log_sticks(const Vector& sizes, double concentration);
/// Their divergence from the prior, Beta(1, concentration).
double sticks_divergence(const Vector& sizes, double concentration);

struct StickState {
  std::vector<int> topics;  // that the sticks may point to
  Matrix zeta;              // [sticks][topics]
  Vector sizes;             // [sticks]
  Matrix counts;            // [entries][K]
  Vector uses;              // [K]
  double log_likelihood = 0;
  double bound = 0;  // the document's part of the evidence lower bound
};

/// Puts a stick on each of the at most `sticks` topics with the most tokens.
StickState start_sticks(const Vector& tokens, int sticks, double least_tokens);

/// Updates phi `iterations` times, and zeta between them.
void break_sticks(StickState& state, const Bag& document, const Matrix& log_weights,
                  const Vector& log_corpus_weights, double concentration, int iterations,
                  double tolerance = 0);

}  // namespace infogeo::reference
