#pragma once

#include <functional>
#include <span>
#include <vector>

#include "engine/networks/source.hpp"
#include "engine/runtime/runtime.hpp"
#include "kernels/core/buffer.hpp"
#include "kernels/core/range.hpp"
#include "kernels/networks.hpp"

namespace infogeo::networks {

/// One rank's part of some examples, on its device.
struct Batch {
  Block<const float> inputs;
  Block<const float> targets;
  Index size = 0;  // on all ranks
  /// Row i is example `first` + `rows[i]`.
  Index first = 0;
  const std::int32_t* rows = nullptr;
  /// On the host: `rows` again, and each row's place among those of all ranks.
  std::span<const std::int32_t> host_rows;
  std::span<const std::int32_t> places;
};

/// Examples in the devices' memory. Each rank keeps one stretch of them for the whole run.
class Examples {
 public:
  /// The values are undefined until `load`.
  Examples(Index count, const Architecture& architecture, Runtime& runtime);
  /// Collective.
  void load(const ExampleSource& source, const Encoding& encoding);

  Index count() const { return count_; }
  Range mine() const { return mine_; }
  Block<float> inputs() const { return {inputs_.view().data, mine_.size(), input_width_}; }
  Block<float> targets() const { return {targets_.view().data, mine_.size(), target_width_}; }

  /// Gathers the `chosen` examples that this rank has. Valid until the next call.
  Batch take(std::span<const std::int32_t> chosen);
  /// Hands all the `chosen` to `work`, in batches of a bounded size.
  void for_each_batch(std::span<const std::int32_t> chosen, const std::function<void(const Batch&)>& work);

 private:
  Runtime& runtime_;
  Index count_;
  Range mine_;
  Index input_width_;
  Index target_width_;
  Buffer<float> inputs_;
  Buffer<float> targets_;
  Buffer<float> taken_inputs_;
  Buffer<float> taken_targets_;
  Upload<std::int32_t> upload_;
  std::vector<std::int32_t> taken_;
  std::vector<std::int32_t> places_;
};

/// The numbers from 0 to `count` - 1.
std::vector<std::int32_t> all_rows(Index count);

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
  /// The learning rate's factor, which falls from 1 to 0 over each segment.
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
