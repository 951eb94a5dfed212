#pragma once

#include <compare>
#include <vector>

#include "engine/topics/detail/ageing.hpp"
#include "engine/topics/detail/topic_table.hpp"

namespace infogeo::topics {

struct TopicCount {
  Index topic;
  double count;

  auto operator<=>(const TopicCount&) const = default;
};

/// What the documents have put into the topics, without the start and at the scale of the evidence.
class LearnedCounts {
 public:
  LearnedCounts(const TopicSnapshot& topics, Index active, const Ageing& ageing)
      : mass_(topics.mass),
        active_(active),
        start_(ageing.kept() * ageing.start_level() / topics.decay),
        scale_(topics.decay * ageing.counts_per_mass()) {}

  Index topics() const { return active_; }
  Index terms() const { return mass_.extents[0]; }

  /// The topics in which the word has more than a trace, in rising order.
  std::vector<TopicCount> of_word(Index word) const {
    std::vector<TopicCount> counts;
    for (Index k = 0; k < active_; ++k) {
      if (const double count = scale_ * (mass_[word][k] - start_); count > 0.1) counts.push_back({k, count});
    }
    return counts;
  }

 private:
  View<const float, 2> mass_;
  Index active_;
  double start_;
  double scale_;
};

}  // namespace infogeo::topics
