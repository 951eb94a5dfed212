#include "engine/topics/detail/word_prior.hpp"

#include <numeric>

namespace infogeo::topics {

std::vector<float> learn_word_prior(const LearnedCounts& counts, std::vector<float> eta, double prior_eta) {
  std::vector<std::vector<float>> by_word(counts.terms());
  std::vector<double> totals(counts.topics());
  for (Index v = 0; v < counts.terms(); ++v) {
    for (const auto& [topic, count] : counts.of_word(v)) {
      by_word[v].push_back(static_cast<float>(count));
      totals[topic] += count;
    }
  }
  constexpr int rounds = 10;
  constexpr double prior_uses = 0.5;
  for (int round = 0; round < rounds; ++round) {
    const double sum = std::accumulate(eta.begin(), eta.end(), 0.0);
    double denominator = prior_uses / prior_eta;
    for (const double total : totals)
      denominator += digamma_rise(static_cast<float>(sum), static_cast<float>(sum + total));
    for (Index v = 0; v < counts.terms(); ++v) {
      double uses = prior_uses;
      for (const float count : by_word[v]) uses += eta[v] * digamma_rise(eta[v], eta[v] + count);
      eta[v] = static_cast<float>(uses / denominator);
    }
  }
  return eta;
}

}  // namespace infogeo::topics
