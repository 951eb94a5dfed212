#pragma once

#include <bit>
#include <span>

#include "kernels/core/buffer.hpp"
#include "kernels/core/range.hpp"
#include "kernels/topics.hpp"

namespace infogeo::topics {

/// Calls `take` with the number of each bit that is set, in rising order.
void for_each_marked(std::span<const std::uint64_t> marks, const auto& take) {
  for (std::int32_t group = 0; group < std::ssize(marks); ++group) {
    for (std::uint64_t bits = marks[group]; bits != 0; bits &= bits - 1)
      take(64 * group + std::countr_zero(bits));
  }
}

/// A batch of documents on the device, with the weights of the words that the batch has.
class DeviceBatch {
 public:
  DeviceBatch(Device& device, Index terms);

  /// Makes it the current batch. Each of its counts stands for `unit`.
  void take(const PackedBatch& packed, float unit);

  /// A bit for each word of the batch. More may be set before the words are weighed.
  std::span<std::uint64_t> word_marks() const { return packed_.word_marks; }
  /// A bit for each word of the batch's head, its first documents; empty if it has no head.
  std::span<const std::uint64_t> head_marks() const { return packed_.head_marks; }
  Index marked_words() const;
  void mark_all_words();
  /// Room to grow stops at so many weights.
  void limit_room(Index cells) { most_cells_ = cells; }
  /// Sends the marked words to the device, for `weigh_words`.
  void list_words();
  /// Weighs the listed words, under topics that have every word.
  void weigh_words(const Topics& topics, WordWeighting weighting);
  /// For sharded topics, in place of `list_words` and `weigh_words`: makes room for the caller to put weights
  /// in, for each list in turn. List i has rows of owner i % owners.
  const WordWeights& make_room(const std::vector<std::vector<std::int32_t>>& lists, int owners, Index topics);

  /// Narrows `documents` to some of the batch's. Their entries keep their places.
  void select(Range documents);

  const Documents& documents() const { return selected_; }
  /// The listed words, in the order of the weights' rows.
  View<const std::int32_t> words() const { return words_; }
  const WordWeights& weights() const { return weights_; }

 private:
  void size_weights(Index rows, Index topics);

  Device& device_;
  Upload<std::int32_t> upload_;  // of the words, or of each one's row
  Buffer<float> weight_rows_;
  Index most_cells_ = INT64_MAX;
  Buffer<float> log_scales_;
  Buffer<std::int32_t> row_of_word_;

  PackedBatch packed_{};
  Documents selected_{};
  View<const std::int32_t> words_;
  WordWeights weights_{};
};

}  // namespace infogeo::topics
