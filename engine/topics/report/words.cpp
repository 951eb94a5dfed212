#include <algorithm>

#include "engine/topics/detail/relevance.hpp"
#include "engine/topics/report/content.hpp"

namespace infogeo::topics {
namespace {

std::vector<bool> mark_frequent_words(const UsedTopics& topics) {
  std::vector<bool> marks(topics.terms(), topics.terms() <= most_searchable_words);
  if (topics.terms() <= most_searchable_words) return marks;
  std::vector<std::pair<double, Index>> order;  // minus the probability, word: the most frequent sorts first
  for (const Range words : topics.blocks()) {
    for (const double marginal : topics.marginals(topics.probabilities(words)))
      order.emplace_back(-marginal, std::ssize(order));
  }
  std::ranges::sort(order);
  for (Index i = 0; i < std::min(most_searchable_words, std::ssize(order)); ++i)
    marks[order[i].second] = true;
  return marks;
}

std::vector<PageWord> describe_words(const UsedTopics& topics, const std::vector<bool>& wanted) {
  constexpr Index most_topics = 6;
  constexpr double least_share = 0.01;
  std::vector<PageWord> described;
  for (const Range words : topics.blocks()) {
    const std::vector<double> rows = topics.probabilities(words);
    const std::vector<double> marginals = topics.marginals(rows);
    for (Index v = 0; v < words.size(); ++v) {
      if (!wanted[words.first + v]) continue;
      BestFew<TopicOfWord> best(most_topics);
      for (Index t = 0; t < topics.size(); ++t)
        best.offer({topics.weights()[t] * rows[v * topics.size() + t] / marginals[v], t});
      PageWord word{static_cast<std::int32_t>(words.first + v), marginals[v], best.items()};
      while (word.topics.size() > 1 && word.topics.back().score < least_share) word.topics.pop_back();
      described.push_back(std::move(word));
    }
  }
  return described;
}

}  // namespace

PageWords choose_page_words(const UsedTopics& topics, int threads) {
  std::vector<double> weights;
  for (Index step = 0; step <= slider_steps; ++step)
    weights.push_back(static_cast<double>(step) / slider_steps);

  PageWords chosen;
  std::vector<bool> wanted = mark_frequent_words(topics);
  for (const auto& rankings : most_relevant_words(topics, shown_words, weights, threads)) {
    std::map<std::int32_t, double>& shown = chosen.of_topic.emplace_back();
    for (const BestFew<RankedWord>& ranking : rankings) {
      for (const RankedWord& ranked : ranking.items()) {
        shown[ranked.word] = ranked.probability;
        wanted[ranked.word] = true;
      }
    }
    for (Index i = 0; i < std::min(coherence_words, topics.terms()); ++i)
      chosen.most_probable.push_back(rankings.back().items()[i].word);
  }
  chosen.searchable = describe_words(topics, wanted);
  return chosen;
}

}  // namespace infogeo::topics
