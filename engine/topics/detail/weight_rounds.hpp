#pragma once

#include <functional>

#include "engine/runtime/runtime.hpp"
#include "engine/topics/detail/device_batch.hpp"
#include "engine/topics/detail/owned_words.hpp"
#include "engine/topics/detail/weight_fetcher.hpp"

namespace infogeo::topics {

/// Takes a rank's documents in rounds, and gets the weights of each round's words from their owners. So a
/// rank never holds more than a part of a sharded model. A document's fit does not depend on its round.
class WeightRounds {
 public:
  /// The most weights that a rank holds at once, but for those of a single long document.
  static Index most_cells(const OwnedWords& owned, Index topics, Runtime& runtime);

  /// Collective if the topics are sharded, and so is `run`.
  WeightRounds(const OwnedWords& owned, Index topics, DeviceBatch& batch, Runtime& runtime,
               Index most_entries = INT32_MAX);

  /// `pack` makes some of the documents the current batch. `work` finds their weights in it, and is told
  /// whether that is the last round. All owners have as many rounds, which may be empty. On several GPUs,
  /// `start` is called before it, when the weights of the batch's head are there and the rest are on their
  /// way.
  void run(Index documents, const Topics& topics, WordWeighting weighting,
           const std::function<void(Range)>& pack, const std::function<void(Range, bool is_last)>& work,
           const std::function<void()>& start = {});

  /// Since it was made.
  Index rows_weighed() const { return rows_weighed_ + fetcher_.rows_weighed(); }
  Index bytes_received() const { return fetcher_.bytes_received(); }

 private:
  Range pack_from(Index first, Index documents, const std::function<void(Range)>& pack);

  OwnedWords owned_;
  DeviceBatch& batch_;
  Runtime& runtime_;
  Index most_words_;
  Index most_entries_;
  Index most_documents_;
  Index round_size_;  // what the last rounds had room for
  WeightFetcher fetcher_;
  Index rows_weighed_ = 0;
};

}  // namespace infogeo::topics
