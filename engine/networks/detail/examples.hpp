#pragma once

#include "engine/networks/detail/source.hpp"
#include "engine/runtime/runtime.hpp"
#include "kernels/core/buffer.hpp"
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
  /// Of undefined values, until they are loaded.
  Examples(Index count, const Architecture& architecture, Runtime& runtime);
  /// Collective.
  void load(const ExampleSource& source, const Encoding& encoding);

  Index count() const { return count_; }
  Range mine() const { return mine_; }
  Block<float> inputs() const { return {inputs_.view().data, mine_.size(), input_width_}; }
  Block<float> targets() const { return {targets_.view().data, mine_.size(), target_width_}; }

  /// Gathers those of the `chosen` that this rank has. Valid until the next call.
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

/// 0 to `count` - 1.
std::vector<std::int32_t> all_rows(Index count);

}  // namespace infogeo::networks
