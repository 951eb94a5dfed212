#include "engine/topics/detail/similarity.hpp"

#include <algorithm>
#include <cmath>

namespace infogeo::topics {
namespace {

/// The direction of a shorter departure from the background is mostly noise, so its similarities shrink to 0.
constexpr double least_departure = 0.1;

std::vector<double> root_of_background(std::span<const UsedTopics> models) {
  std::vector<double> sums(models[0].terms());
  double total = 0;
  for (const UsedTopics& topics : models) {
    for (const Range words : topics.blocks()) {
      const std::vector<double> marginals = topics.marginals(topics.probabilities(words));
      for (Index v = 0; v < words.size(); ++v) {
        sums[words.first + v] += marginals[v];
        total += marginals[v];
      }
    }
  }
  for (double& sum : sums) sum = total > 0 ? std::sqrt(sum / total) : 0;
  return sums;
}

}  // namespace

Similarity::Similarity(std::span<const UsedTopics> models) : models_(models) {
  const std::vector<double> background = root_of_background(models);
  const double uniform = 1 / std::sqrt(static_cast<double>(background.size()));
  double cosine = 0;
  for (const double root : background) cosine += root * uniform;
  const double sine = std::sqrt(std::max(1 - cosine * cosine, 0.0));

  for (const UsedTopics& topics : models) {
    std::vector<Parts>& parts = parts_.emplace_back(topics.size());
    for (const Range words : topics.blocks()) {
      const std::vector<double> rows = topics.probabilities(words);
      for (Index v = 0; v < words.size(); ++v) {
        const double along = background[words.first + v];
        const double across = sine > 1e-6 ? (uniform - cosine * along) / sine : 0;
        for (Index t = 0; t < topics.size(); ++t) {
          const double root = std::sqrt(rows[v * topics.size() + t]);
          parts[t].background += root * along;
          parts[t].flatness += root * across;
        }
      }
    }
    for (Parts& topic : parts) {
      topic.kept_flatness = topic.flatness - std::clamp(topic.flatness, -sine, sine);
      const double square =
          1 - std::pow(topic.background, 2) - std::pow(topic.flatness, 2) + std::pow(topic.kept_flatness, 2);
      topic.length = std::sqrt(std::max(square, least_departure * least_departure));
    }
  }
}

double Similarity::of(Topic a, Topic b, double coefficient) const {
  const Parts& p = parts_[a.model][a.place];
  const Parts& q = parts_[b.model][b.place];
  const double product =
      coefficient - p.background * q.background - p.flatness * q.flatness + p.kept_flatness * q.kept_flatness;
  return std::clamp(product / (p.length * q.length), -1.0, 1.0);
}

std::vector<double> Similarity::table(Index a, Index b, Device& device) const {
  std::vector<double> values = bhattacharyya_coefficients(models_[a], models_[b], device);
  const Index columns = models_[b].size();
  for (Index i = 0; i < std::ssize(values); ++i)
    values[i] = of({a, i / columns}, {b, i % columns}, values[i]);
  return values;
}

}  // namespace infogeo::topics
