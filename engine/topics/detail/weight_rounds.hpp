#pragma once

#include <functional>

#include "engine/runtime/runtime.hpp"
#include "engine/topics/detail/device_batch.hpp"
#include "engine/topics/detail/owned_words.hpp"

namespace infogeo::topics {

/// Takes a rank's documents in rounds, and gets the weights of each round's words from their owners. So a
/// rank never holds more than a part of a sharded model. A document's fit does not depend on its round.
class WeightRounds {
 public:
  /// The most weights that a rank holds at once, but for those of a single long document.
  static Index most_cells(const OwnedWords& owned, Index topics, Runtime& runtime);

  /// Collective if the topics are sharded, and so is `run`.
  WeightRounds(const OwnedWords& owned, Index topics, DeviceBatch& batch, Runtime& runtime);

  /// `pack` makes some of the documents the current batch. `work` finds their weights in it, and is told
  /// whether that is the last round. All owners have as many rounds, which may be empty.
  void run(Index documents, const Topics& topics, WordWeighting weighting,
           const std::function<void(Range)>& pack, const std::function<void(Range, bool is_last)>& work);

  /// Since it was made.
  Index rows_weighed() const { return rows_weighed_; }
  Index bytes_received() const { return bytes_received_; }

 private:
  Range pack_from(Index first, Index documents, const std::function<void(Range)>& pack);
  void fetch(const Topics& topics, WordWeighting weighting);

  OwnedWords owned_;
  DeviceBatch& batch_;
  Runtime& runtime_;
  Index most_words_;
  Index most_documents_;
  Index round_size_;  // what the last rounds had room for
  Upload<std::int32_t> asked_;
  Buffer<float> sent_rows_;
  Buffer<float> sent_scales_;
  Buffer<std::int32_t> unused_places_;
  Index rows_weighed_ = 0;
  Index bytes_received_ = 0;
};

}  // namespace infogeo::topics
