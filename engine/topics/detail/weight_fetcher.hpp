#pragma once

#include <array>
#include <functional>

#include "engine/runtime/runtime.hpp"
#include "engine/topics/detail/device_batch.hpp"
#include "engine/topics/detail/owned_words.hpp"

namespace infogeo::topics {

/// Gets the weights of a batch's words from their owners, who weigh each message while the one before it
/// travels. Its calls are collective.
class WeightFetcher {
 public:
  WeightFetcher(const OwnedWords& owned, DeviceBatch& batch, Runtime& runtime);

  /// On a GPU the words of the batch's head come first, and what `start` queues runs while the others travel.
  /// It may be empty.
  void fetch(const Topics& topics, WordWeighting weighting, const std::function<void()>& start);

  /// Since it was made.
  Index rows_weighed() const { return rows_weighed_; }
  Index bytes_received() const { return bytes_received_; }

 private:
  using Lists = std::vector<std::vector<std::int32_t>>;

  /// Places in the lists, for each distance between ranks.
  struct Message {
    std::vector<Range> out;
    std::vector<Range> in;
  };
  struct Outbox {
    explicit Outbox(Device& device) : rows(device), log_scales(device) {}

    Buffer<float> rows;
    Buffer<float> log_scales;
  };

  /// The owners' rows that this rank needs, by stage and then by owner.
  Lists wanted_rows(int stages) const;
  /// The same of this rank's rows, and of those who need them.
  Lists ask_for(const Lists& wanted) const;
  /// A stage's places in the lists, for each distance.
  Message stage_of(const Lists& asked, const Lists& wanted, int stage) const;

  OwnedWords owned_;
  DeviceBatch& batch_;
  Runtime& runtime_;
  Upload<std::int32_t> asked_;
  std::array<Outbox, 2> outboxes_;  // in turn
  Outbox late_outbox_;              // of the second stage, which may be far larger
  Buffer<std::int32_t> unused_places_;
  Index rows_weighed_ = 0;
  Index bytes_received_ = 0;
};

}  // namespace infogeo::topics
