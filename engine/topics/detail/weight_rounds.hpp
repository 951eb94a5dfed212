#pragma once

#include <array>
#include <functional>

#include "engine/runtime/runtime.hpp"
#include "engine/topics/detail/device_batch.hpp"
#include "engine/topics/detail/topic_table.hpp"

namespace infogeo::topics {

/// Gets the weights of a batch's words from their owners, who weigh each message while the one before it
/// travels. Its calls are collective.
class WeightFetcher {
 public:
  WeightFetcher(const OwnedWords& owned, DeviceBatch& batch, Runtime& runtime);

  /// On a GPU the words of the batch's head come first, and what `start` queues runs while the others travel.
  /// It may be empty.
  void fetch(const Topics& topics, WordWeighting weighting, const std::function<void()>& start);

  /// Totals of all calls so far.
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
  /// This rank's rows that the ranks need, by stage and then by the rank that asks.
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

  /// Totals of all calls so far.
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
