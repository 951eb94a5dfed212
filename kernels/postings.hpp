#pragma once

// The update of topics that are sharded by word. Postings travel to their word's owner, who forms the very
// integers that a dense E-step would have added, one row at a time.

#include <optional>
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
  std::span<const PostingSet> sets;        // on the host
  View<const std::int32_t> rows;           // distinct, and among them that of every posting
  Topics fitted;                           // the topics under which the documents were fitted
  std::optional<WordWeighting> weighting;  // none if the shares are counts already
  double factor;
  double gain;
  View<float, 2> mass;      // may be that of `fitted`
  View<std::int64_t> sums;  // [count_row_length(K)]: overwritten with the counts of each topic
};

/// What one owner gets. A route sums both numbers at once, as an int64.
struct RouteSize {
  std::uint32_t postings;
  std::uint32_t shares;
};

/// Every call is queued on the device's stream. The order of postings changes no result.
class PostingKernels {
 public:
  virtual ~PostingKernels() = default;

  /// Sorts by owner, word % owners, and turns each word into that owner's row, word / owners. `sizes` has a
  /// RouteSize for each owner. Moves 48 bytes a posting. Shares that are one posting's alone may go with it,
  /// to `routed_shares`, and are then numbered from their owner's first.
  virtual void route(const PostingSet& set, Posting* routed, Share* routed_shares,
                     View<std::int64_t> sizes) = 0;

  /// Reads each listed row once, and writes the cells that have counts. 3 flops for each posting and share.
  virtual void add(const PostedUpdate& update) = 0;
};

}  // namespace infogeo
