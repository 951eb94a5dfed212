#pragma once

// LDA as the papers write it: doubles, logarithms, dense loops, no shortcuts.

#include <cstdint>
#include <utility>
#include <vector>

namespace infogeo::reference {

using Vector = std::vector<double>;
using Matrix = std::vector<Vector>;
/// Pairs of word and count.
using Bag = std::vector<std::pair<std::int32_t, std::int32_t>>;

/// Both take lambda as [K][V] and give the logarithms of the weights, [K][V].
Matrix log_posterior_mean(const Matrix& lambda);
Matrix expected_log(const Matrix& lambda);

struct Fit {
  Vector gamma;
  Matrix counts;  // [entries][K]: count * phi, which add up to gamma - alpha
  double log_likelihood = 0;
};

/// Stops after `iterations`, or when gamma's summed change is at most `tolerance`.
Fit fit_document(const Bag& document, const Matrix& log_weights, const Vector& alpha, int iterations,
                 double tolerance = 0);

/// Gamma after collapsed updates (Asuncion, Welling, Smyth and Teh, 2009).
Vector fit_collapsed(const Bag& document, const Matrix& log_weights, const Vector& alpha, int sweeps);

/// The evidence lower bound of Hoffman, Blei and Bach (2010), with each document fitted to convergence.
double elbo(const std::vector<Bag>& corpus, const Matrix& lambda, const Vector& alpha, double eta);

}  // namespace infogeo::reference
