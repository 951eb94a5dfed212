#pragma once

#include <span>

#include "kernels/core/buffer.hpp"
#include "kernels/topics.hpp"

namespace infogeo::topics {

/// A batch of documents on the device, with the weights of the words that the batch has.
class DeviceBatch {
 public:
  DeviceBatch(Device& device, Index terms, std::unique_ptr<BatchPacker> packer);

  /// Starts to pack the next batch. The kernels that read this one's documents must have been queued.
  void load(std::span<const Document> documents) { packer_->start(documents); }
  /// Makes that batch the current one, and returns the sum of its counts, each of which stands for `unit`.
  Index take_loaded(float unit = 1);

  /// A bit for each word of the batch. More may be set before `list_words`.
  std::span<std::uint64_t> word_marks() const { return packed_.word_marks; }
  void mark_all_words();
  /// Returns how many are marked.
  Index list_words();
  void weigh_words(const Topics& topics, WordWeighting weighting);

  const Documents& documents() const { return packed_.documents; }
  /// The marked words in rising order, which is the order of the weights' rows.
  View<const std::int32_t> words() const { return words_; }
  std::span<const std::int32_t> words_on_host() const { return words_on_host_; }
  const WordWeights& weights() const { return weights_; }

 private:
  Device& device_;
  std::unique_ptr<BatchPacker> packer_;
  Upload<std::int32_t> word_upload_;
  Buffer<float> weight_rows_;
  Buffer<float> log_scales_;
  Buffer<std::int32_t> row_of_word_;

  PackedBatch packed_{};
  View<const std::int32_t> words_;
  std::span<std::int32_t> words_on_host_;
  WordWeights weights_{};
};

}  // namespace infogeo::topics
