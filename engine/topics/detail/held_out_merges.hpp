#pragma once

#include "engine/topics/detail/split_merge.hpp"

namespace infogeo::topics {

/// Topics that fit only the chance pattern of their own documents look distinct in those. So this finds each
/// pair's `held_out_nats`, by the completion of documents that the chain has never seen. `sample` gives the
/// topics.
void rescore_on(const Tokens& held_out, std::vector<TopicPair>& merges, const Tokens& sample, Index terms,
                std::span<const double> alpha, std::span<const float> eta, const std::string& simd_level,
                int threads);

}  // namespace infogeo::topics
