#pragma once

#include <vector>

#include "engine/topics/detail/learned_counts.hpp"

namespace infogeo::topics {

/// The eta of each word under which the topics' counts are most likely, by Minka's (2000) fixed point from
/// `eta`. A weak prior around `prior_eta` keeps that of an unseen word above 0.
std::vector<float> learn_word_prior(const LearnedCounts& counts, std::vector<float> eta, double prior_eta);

}  // namespace infogeo::topics
