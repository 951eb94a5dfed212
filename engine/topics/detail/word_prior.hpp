#pragma once

#include <vector>

#include "engine/runtime/runtime.hpp"
#include "engine/topics/detail/ageing.hpp"
#include "engine/topics/detail/topic_table.hpp"

namespace infogeo::topics {

/// One round of Minka's (2000) fixed point for an eta of each word, with a weak pull toward `prior_eta` that
/// keeps an unseen word's above 0. `totals` are the topics' tokens, and `pull` scales that pull.
class WordPriorStep {
 public:
  WordPriorStep(const std::vector<float>& eta, const std::vector<double>& totals, double prior_eta,
                double pull = 1);
  /// From the `expected_uses` of the word's eta in all topics.
  float eta_for(double uses) const { return static_cast<float>((uses + prior_uses_) / denominator_); }

 private:
  double prior_uses_;
  double denominator_;
};

/// The eta of each word under which the topics' counts are most likely, by Minka's (2000) fixed point from
/// `eta`. A weak prior around `prior_eta` keeps that of an unseen word above 0. Collective.
std::vector<float> learn_word_prior(const TopicTable& table, const Ageing& ageing, std::vector<float> eta,
                                    double prior_eta, Runtime& runtime);

}  // namespace infogeo::topics
