#pragma once

#include <memory>

#include "engine/runtime/runtime.hpp"
#include "engine/topics/detail/topic_table.hpp"
#include "kernels/sampler.hpp"

namespace infogeo::topics {

/// How many tokens of each word each topic has, over all ranks. Both ways of keeping them give the same bits.
/// The calls that are not const are collective.
class ChainCounts {
 public:
  virtual ~ChainCounts() = default;

  /// Counts the ranks' tokens afresh.
  virtual void count(TopicSampler& sampler) = 0;
  /// Draws each part under these counts, or under none if `is_blind`, and then brings them up to date. The
  /// sweep's prior has this rank's rows, but the eta of every word.
  virtual void resample(TopicSampler& sampler, Sweep sweep, bool is_blind) = 0;

  /// This rank's rows, and the totals of all.
  virtual WordCounts owned() const = 0;
  /// The bytes that this rank has received so far.
  virtual Index bytes_received() const = 0;
};

/// If every rank has every row, one all-reduce follows each part. Otherwise a part goes through the words in
/// blocks: the owners lend all ranks a block's counts, and get its changes back.
std::unique_ptr<ChainCounts> open_chain_counts(const OwnedWords& owned, Index topics, Runtime& runtime);

}  // namespace infogeo::topics
