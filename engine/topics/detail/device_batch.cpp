#include "engine/topics/detail/device_batch.hpp"

#include <bit>

namespace infogeo::topics {

DeviceBatch::DeviceBatch(Device& device, Index terms, std::unique_ptr<BatchPacker> packer)
    : device_(device),
      packer_(std::move(packer)),
      word_upload_(device),
      weight_rows_(device),
      log_scales_(device),
      row_of_word_(device, terms) {}

Index DeviceBatch::take_loaded(float unit) {
  packed_ = packer_->finish();
  packed_.documents.unit = unit;
  return packed_.tokens;
}

void DeviceBatch::mark_all_words() {
  for (Index word = 0; word < row_of_word_.view().size(); ++word)
    word_marks()[word / 64] |= std::uint64_t{1} << (word % 64);
}

Index DeviceBatch::list_words() {
  const std::span<const std::uint64_t> marks = word_marks();
  Index marked = 0;
  for (const std::uint64_t bits : marks) marked += std::popcount(bits);
  words_on_host_ = word_upload_.stage(marked);
  std::int32_t* next = words_on_host_.data();
  for (std::int32_t group = 0; group < std::ssize(marks); ++group) {
    for (std::uint64_t bits = marks[group]; bits != 0; bits &= bits - 1)
      *next++ = 64 * group + std::countr_zero(bits);
  }
  words_ = word_upload_.send();
  return marked;
}

void DeviceBatch::weigh_words(const Topics& topics, WordWeighting weighting) {
  weights_ = {weight_rows_.resize(words_.size(), float_row_length(topics.size())),
              log_scales_.resize(words_.size()), row_of_word_.view()};
  device_.topics().weigh_words(topics, words_, weighting, weights_);
}

}  // namespace infogeo::topics
