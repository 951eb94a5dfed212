#pragma once

// The update of topics that are sharded by word. Postings travel to their word's owner, who forms the very
// integers that a dense E-step would have added, one row at a time.

#include <span>

#include "kernels/topics.hpp"

namespace infogeo {

/// Postings whose `word` is a row of the owner's topics, and the shares to which they refer.
struct PostingSet {
  View<const Posting> entries;
  View<const Share> shares;
};

/// For each listed row: mass = factor * mass + gain * counts, rounded as `rescale` and then `add_counts` do.
struct PostedUpdate {
  std::span<const PostingSet> sets;  // on the host
  View<const std::int32_t> rows;     // distinct, and among them that of every posting
  Topics fitted;                     // the topics under which the documents were fitted
  WordWeighting weighting;
  double factor;
  double gain;
  View<float, 2> mass;      // may be that of `fitted`
  View<std::int64_t> sums;  // [count_row_length(K)]: overwritten with the counts of each topic
};

/// Every call is queued on the device's stream. The order of postings changes no result.
class PostingKernels {
 public:
  virtual ~PostingKernels() = default;

  /// Sorts by owner, word % owners, and turns each word into that owner's row, word / owners. `sizes` has a
  /// place for each owner. Moves 48 bytes a posting.
  virtual void route(View<const Posting> entries, Posting* routed, View<std::int64_t> sizes) = 0;

  /// Reads each listed row once, and writes the cells that have counts. 3 flops for each posting and share.
  virtual void add(const PostedUpdate& update) = 0;
};

}  // namespace infogeo
