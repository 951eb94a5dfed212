#include "engine/topics/detail/used_topics.hpp"

#include <numeric>
#include <utility>

#include "engine/topics/detail/topic_table.hpp"

namespace infogeo::topics {

UsedTopics::UsedTopics(const ModelFile& model) : model_(model), totals_(model.topics()) {
  for (const TopicSummary& summary : summarise_topics(model, 1)) {
    if (!summary.in_use) continue;
    ids_.push_back(summary.topic);
    shares_.push_back(summary.share);
  }
  const double covered = std::accumulate(shares_.begin(), shares_.end(), 0.0);
  for (const double share : shares_)
    weights_.push_back(covered > 0 ? share / covered : 1 / static_cast<double>(size()));

  const Index count = model.topics();
  model.for_each_block([&](Range words, const std::vector<float>& rows) {
    for (Index v = 0; v < words.size(); ++v) {
      for (Index k = 0; k < count; ++k) totals_[k] += rows[v * count + k];
    }
  });
}

UsedTopics UsedTopics::subset(std::span<const Index> places) const {
  UsedTopics some = *this;
  const auto keep = [&](auto& values) {
    const auto all = std::exchange(values, {});
    for (const Index place : places) values.push_back(all[place]);
  };
  keep(some.ids_);
  keep(some.shares_);
  keep(some.weights_);
  return some;
}

std::vector<double> UsedTopics::probabilities(Range words) const {
  constexpr double least = 1e-30;  // keeps logarithms finite
  std::vector<float> lambda;
  model_.read_lambda(words, lambda);
  const Index count = model_.topics();
  std::vector<double> rows(words.size() * size());
  for (Index v = 0; v < words.size(); ++v) {
    for (Index t = 0; t < size(); ++t)
      rows[v * size() + t] = std::max(lambda[v * count + ids_[t]] / std::max(totals_[ids_[t]], least), least);
  }
  return rows;
}

std::vector<double> UsedTopics::marginals(std::span<const double> probabilities) const {
  std::vector<double> sums;
  for (Index first = 0; first < std::ssize(probabilities); first += size())
    sums.push_back(std::inner_product(weights_.begin(), weights_.end(), &probabilities[first], 0.0));
  return sums;
}

std::vector<Range> UsedTopics::blocks() const {
  return word_blocks(size() > 0 ? terms() : 0, model_.topics());
}

}  // namespace infogeo::topics
