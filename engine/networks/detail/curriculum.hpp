#pragma once

#include <span>
#include <vector>

#include "kernels/core/range.hpp"

namespace infogeo::networks {

/// Which examples each step takes, and how far. It is the same on any number of ranks.
class Curriculum {
 public:
  /// Holds `held_out` random examples back. If they have `groups`, it takes as many whole ones as come
  /// nearest.
  Curriculum(Index examples, Index held_out, Index batch, Index seed,
             std::span<const std::int32_t> groups = {});

  const std::vector<std::int32_t>& training() const { return training_; }
  const std::vector<std::int32_t>& validation() const { return validation_; }
  Index steps_per_epoch() const { return steps_per_epoch_; }
  /// An epoch's batches differ in size by at most one. Valid until the next call.
  std::span<const std::int32_t> batch(Index step);
  Index examples_before(Index step) const;

  /// The epochs at which the segments of the schedule end.
  const std::vector<Index>& segment_ends() const { return segment_ends_; }
  /// Adds a segment, if that is later than the last.
  void extend_to(Index epochs);
  Index last_step() const { return segment_ends_.back() * steps_per_epoch_; }
  /// The steps of the segment that holds `step`.
  Range segment(Index step) const;
  /// It falls from 1 to 0 over each segment.
  double cosine(Index step) const;

 private:
  Index seed_;
  std::vector<std::int32_t> training_;
  std::vector<std::int32_t> validation_;
  Index steps_per_epoch_ = 0;
  std::vector<Index> segment_ends_;
  std::vector<std::int32_t> order_;
  Index ordered_epoch_ = -1;
};

}  // namespace infogeo::networks
