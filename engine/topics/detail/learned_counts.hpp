#pragma once

#include <compare>
#include <vector>

#include "engine/topics/detail/ageing.hpp"
#include "engine/topics/detail/topic_table.hpp"
#include "kernels/core/for_each_above.hpp"

namespace infogeo::topics {

struct TopicCount {
  Index topic;
  double count;

  auto operator<=>(const TopicCount&) const = default;
};

/// What the documents have put into the topics, without the start and at the scale of the evidence.
class LearnedCounts {
 public:
  /// `mass` may be some words' rows alone.
  LearnedCounts(View<const float, 2> mass, double decay, Index active, const Ageing& ageing)
      : mass_(mass),
        active_(active),
        start_(ageing.kept() * ageing.start_level() / decay),
        scale_(decay * ageing.counts_per_mass()) {}

  Index topics() const { return active_; }
  Index terms() const { return mass_.extents[0]; }

  /// Calls `take(topic, count)` for the topics in which the word has more than a trace, in rising order.
  void for_each(Index word, const auto& take) const {
    const float* mass = mass_[word];
    const auto trace = static_cast<float>(start_ + 0.1 / scale_);
    for_each_above(
        mass, active_, [trace](Index /*k*/) { return trace; },
        [&](Index k) { take(k, std::max(scale_ * (mass[k] - start_), 0.1)); });
  }
  std::vector<TopicCount> of_word(Index word) const {
    std::vector<TopicCount> counts;
    for_each(word, [&](Index topic, double count) { counts.push_back({topic, count}); });
    return counts;
  }

 private:
  View<const float, 2> mass_;
  Index active_;
  double start_;
  double scale_;
};

}  // namespace infogeo::topics
