#include "engine/topics/detail/relevance.hpp"

#include <cmath>

#include "kernels/core/parallel.hpp"

namespace infogeo::topics {

std::vector<std::vector<BestFew<RankedWord>>> most_relevant_words(const UsedTopics& topics, Index top,
                                                                  std::span<const double> weights,
                                                                  int threads) {
  const Index count = topics.size();
  std::vector best(count, std::vector(weights.size(), BestFew<RankedWord>(top)));
  for (const Range words : topics.blocks()) {
    const std::vector<double> rows = topics.probabilities(words);
    std::vector<double> log_marginals = topics.marginals(rows);
    for (double& marginal : log_marginals) marginal = std::log(marginal);
    parallel_for(threads, count, 8, [&](Index first, Index last, int /*thread*/) {
      for (Index v = 0; v < words.size(); ++v) {
        const auto word = static_cast<std::int32_t>(words.first + v);
        for (Index t = first; t < last; ++t) {
          const double probability = rows[v * count + t];
          const double logarithm = std::log(probability);
          for (std::size_t i = 0; i < weights.size(); ++i)
            best[t][i].offer({logarithm - (1 - weights[i]) * log_marginals[v], probability, word});
        }
      }
    });
  }
  return best;
}

}  // namespace infogeo::topics
