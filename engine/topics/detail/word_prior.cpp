#include "engine/topics/detail/word_prior.hpp"

#include <numeric>

namespace infogeo::topics {

WordPriorStep::WordPriorStep(const std::vector<float>& eta, const std::vector<double>& totals,
                             double prior_eta)
    : denominator_(prior_uses / prior_eta) {
  const double sum = std::accumulate(eta.begin(), eta.end(), 0.0);
  for (const double total : totals)
    denominator_ += digamma_rise(static_cast<float>(sum), static_cast<float>(sum + total));
}

std::vector<float> learn_word_prior(const LearnedCounts& counts, std::vector<float> eta, double prior_eta) {
  std::vector<std::vector<float>> by_word(counts.terms());
  std::vector<double> totals(counts.topics());
  for (Index v = 0; v < counts.terms(); ++v) {
    for (const auto& [topic, count] : counts.of_word(v)) {
      by_word[v].push_back(static_cast<float>(count));
      totals[topic] += count;
    }
  }
  // The uses cost most and depend little on eta, so each sum of them serves several rounds.
  std::vector<double> uses(counts.terms());
  for (int round = 0; round < 10; ++round) {
    for (Index v = 0; v < counts.terms() && round % 5 == 0; ++v) {
      uses[v] = 0;
      for (const float count : by_word[v]) uses[v] += eta[v] * digamma_rise(eta[v], eta[v] + count);
    }
    const WordPriorStep step(eta, totals, prior_eta);
    for (Index v = 0; v < counts.terms(); ++v) eta[v] = step.eta_for(uses[v]);
  }
  return eta;
}

}  // namespace infogeo::topics
