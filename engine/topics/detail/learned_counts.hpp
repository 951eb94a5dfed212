#pragma once

#include <compare>
#include <vector>

#include "engine/topics/detail/ageing.hpp"
#include "engine/topics/detail/sparse_rows.hpp"

namespace infogeo::topics {

struct TopicCount {
  Index topic;
  double count;

  auto operator<=>(const TopicCount&) const = default;
};

inline CountRule count_rule(double decay, const Ageing& ageing) {
  return {ageing.kept() * ageing.start_level() / decay, decay * ageing.counts_per_mass()};
}

/// What the documents have put into the topics, as `CountRule` says, on the host.
class LearnedCounts {
 public:
  /// `mass` is in the device's memory.
  LearnedCounts(Device& device, View<const float, 2> mass, double decay, Index active, const Ageing& ageing)
      : active_(active),
        rule_(count_rule(decay, ageing)),
        rows_(device, mass, std::vector<float>(active, rule_.trace())) {}

  Index topics() const { return active_; }
  Index rows() const { return rows_.size(); }

  /// Of the topics in which the row's word has more than a trace, in rising order.
  std::vector<TopicCount> of_row(Index row) const {
    std::vector<TopicCount> counts;
    for (const auto& [topic, mass] : rows_[row]) counts.push_back({topic, rule_.count(mass)});
    return counts;
  }

 private:
  Index active_;
  CountRule rule_;
  SparseRows rows_;
};

}  // namespace infogeo::topics
