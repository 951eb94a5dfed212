#include "tests/reference/hdp.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/reference/dirichlet.hpp"

namespace infogeo::reference {
namespace {

Vector beta_of_stick(const Vector& sizes, std::size_t k, double concentration) {
  double later = 0;
  for (std::size_t l = k + 1; l < sizes.size(); ++l) later += sizes[l];
  return {1 + sizes[k], concentration + later};
}

/// Returns the log normaliser.
double normalise_logits(Vector& logits) {
  const double log_norm = log_sum_exp(logits);
  for (double& value : logits) value = std::exp(value - log_norm);
  return log_norm;
}

}  // namespace

Vector expected_log_sticks(const Vector& sizes, double concentration) {
  Vector logs(sizes.size());
  for (std::size_t k = 0; k + 1 < sizes.size(); ++k) {
    const Vector parts = dirichlet_expected_log(beta_of_stick(sizes, k, concentration));
    logs[k] += parts[0];
    for (std::size_t l = k + 1; l < sizes.size(); ++l) logs[l] += parts[1];
  }
  return logs;
}

double sticks_divergence(const Vector& sizes, double concentration) {
  double divergence = 0;
  for (std::size_t k = 0; k + 1 < sizes.size(); ++k)
    divergence += dirichlet_divergence(beta_of_stick(sizes, k, concentration), {1, concentration});
  return divergence;
}

StickState start_sticks(const Vector& tokens, int sticks, double least_tokens) {
  std::vector<int> order(tokens.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int k) { return std::pair(-tokens[k], k); });
  StickState state;
  for (const int k : order) {
    if (std::ssize(state.topics) == sticks || (!state.topics.empty() && tokens[k] < least_tokens)) break;
    state.topics.push_back(k);
    state.sizes.push_back(tokens[k]);
  }
  for (std::size_t i = 0; i < state.topics.size(); ++i) state.zeta.emplace_back(state.topics.size())[i] = 1;
  return state;
}

void break_sticks(StickState& state, const Bag& document, const Matrix& log_weights,
                  const Vector& log_corpus_weights, double concentration, int iterations, double tolerance) {
  const std::size_t count = state.topics.size();
  for (int iteration = 1;; ++iteration) {
    const Vector before = state.sizes;
    const Vector log_sticks = expected_log_sticks(before, concentration);
    Matrix evidence(count, Vector(count));
    state.sizes.assign(count, 0);
    state.counts.clear();
    state.log_likelihood = 0;
    for (const auto& [word, tokens] : document) {
      Vector phi = log_sticks;
      for (std::size_t i = 0; i < count; ++i) {
        for (std::size_t c = 0; c < count; ++c)
          phi[i] += state.zeta[i][c] * log_weights[state.topics[c]][word];
      }
      state.log_likelihood += tokens * normalise_logits(phi);
      Vector& counts = state.counts.emplace_back(log_weights.size());
      for (std::size_t i = 0; i < count; ++i) {
        state.sizes[i] += tokens * phi[i];
        for (std::size_t c = 0; c < count; ++c) {
          evidence[i][c] += tokens * phi[i] * log_weights[state.topics[c]][word];
          counts[state.topics[c]] += tokens * phi[i] * state.zeta[i][c];
        }
      }
    }
    state.bound = state.log_likelihood - sticks_divergence(before, concentration);
    double change = 0;
    for (std::size_t i = 0; i < count; ++i) change += std::abs(state.sizes[i] - before[i]);
    if (iteration == iterations || (iteration > 1 && change <= tolerance)) break;
    state.zeta = evidence;
    for (Vector& logits : state.zeta) {
      for (std::size_t c = 0; c < count; ++c) logits[c] += log_corpus_weights[state.topics[c]];
      normalise_logits(logits);
    }
  }
  state.uses.assign(log_weights.size(), 0);
  for (const Vector& zeta : state.zeta) {
    for (std::size_t c = 0; c < count; ++c) {
      state.uses[state.topics[c]] += zeta[c];
      if (zeta[c] > 0) state.bound += zeta[c] * (log_corpus_weights[state.topics[c]] - std::log(zeta[c]));
    }
  }
}

}  // namespace infogeo::reference
