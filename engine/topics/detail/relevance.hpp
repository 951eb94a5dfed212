#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/topics/detail/best_few.hpp"
#include "engine/topics/detail/used_topics.hpp"

namespace infogeo::topics {

struct RankedWord {
  double score;
  double probability;  // in the topic
  std::int32_t word;
};

/// For each topic and each weight w, the `top` words by relevance (Sievert and Shirley, 2014):
/// w log p(word | topic) + (1 - w) log(p(word | topic) / p(word)). A weight of 1 gives the most probable.
std::vector<std::vector<BestFew<RankedWord>>> most_relevant_words(const UsedTopics& topics, Index top,
                                                                  std::span<const double> weights,
                                                                  int threads);

}  // namespace infogeo::topics
