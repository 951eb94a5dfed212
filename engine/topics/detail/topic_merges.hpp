#pragma once

// Variational updates cannot undo a topic that has grown twice, or in two halves. Merges do.

#include <compare>
#include <span>
#include <vector>

#include "engine/runtime/ranks.hpp"
#include "engine/topics/detail/ageing.hpp"
#include "kernels/core/buffer.hpp"
#include "kernels/core/range.hpp"
#include "kernels/topic_tables.hpp"

namespace infogeo::topics {

/// On the host, the cells of a device's matrix that are above their column's limit. The rest never leave it.
class SparseRows {
 public:
  /// The device holds `most_listed` of them at a time, or one row's.
  SparseRows(Device& device, View<const float, 2> matrix, const std::vector<float>& limits,
             Index most_listed = 1 << 22);

  Index size() const { return std::ssize(offsets_) - 1; }
  /// A row's cells, by rising column.
  std::span<const SparseCell> operator[](Index row) const {
    return std::span(cells_).subspan(offsets_[row], offsets_[row + 1] - offsets_[row]);
  }

 private:
  std::vector<Index> offsets_;
  std::vector<SparseCell> cells_;
};

struct TopicCount {
  Index topic;
  double count;

  auto operator<=>(const TopicCount&) const = default;
};

/// What the documents have put into the topics, as `CountRule` says, on the host.
class LearnedCounts {
 public:
  /// `mass` is in the device's memory.
  LearnedCounts(Device& device, View<const float, 2> mass, double decay, Index active, const Ageing& ageing)
      : active_(active),
        rule_(ageing.count_rule(decay)),
        rows_(device, mass, std::vector<float>(active, rule_.trace())) {}

  Index topics() const { return active_; }
  Index rows() const { return rows_.size(); }

  /// The counts of the topics in which the row's word has more than a trace, by rising topic.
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

/// One document's tokens in each topic, by rising topic.
using TokensByTopic = std::vector<TopicCount>;

struct Merge {
  Index from;
  Index into;
};

/// Joins a topic to a larger one if one distribution explains the words of both better than two, or if the
/// documents always have the two together. No topic both gives and takes.
/// Collective: the ranks' `counts` make up the `terms` words, in any way, and the root has the documents.
std::vector<Merge> find_merges(const LearnedCounts& counts, Index terms, double eta,
                               std::span<const TokensByTopic> documents, std::span<const double> alpha,
                               const Ranks& ranks);

}  // namespace infogeo::topics
