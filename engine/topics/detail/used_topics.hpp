#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "engine/topics/model_file.hpp"

namespace infogeo::topics {

/// A model's topics in use, the largest first, as distributions over words. They stay in the file.
class UsedTopics {
 public:
  explicit UsedTopics(const ModelFile& model);

  /// Those at some of its places, with the weights that they have among all.
  UsedTopics subset(std::span<const Index> places) const;

  Index size() const { return std::ssize(ids_); }
  Index terms() const { return model_.terms(); }
  /// Their rows in the model.
  const std::vector<Index>& ids() const { return ids_; }
  /// Of the corpus's tokens.
  const std::vector<double>& shares() const { return shares_; }
  /// p(topic): the shares scaled to sum to 1, or equal if no topic has a token yet.
  const std::vector<double>& weights() const { return weights_; }

  /// p(word | topic), [words, size()], never quite 0.
  std::vector<double> probabilities(Range words) const;
  /// p(word), for each row of `probabilities`.
  std::vector<double> marginals(std::span<const double> probabilities) const;

  /// The vocabulary in pieces that are small enough to read at once.
  std::vector<Range> blocks() const;

 private:
  const ModelFile& model_;
  std::vector<Index> ids_;
  std::vector<double> shares_;
  std::vector<double> weights_;
  std::vector<double> totals_;  // of lambda, for every row of the model
};

}  // namespace infogeo::topics
