#include "engine/topics/detail/device_batch.hpp"

namespace infogeo::topics {

DeviceBatch::DeviceBatch(Device& device, Index terms)
    : device_(device),
      upload_(device),
      weight_rows_(device),
      log_scales_(device),
      row_of_word_(device, terms) {}

void DeviceBatch::take(const PackedBatch& packed, float unit) {
  packed_ = packed;
  packed_.documents.unit = unit;
  selected_ = packed_.documents;
}

void DeviceBatch::select(Range documents) {
  selected_.offsets = packed_.documents.offsets.slice(documents.first, documents.size() + 1);
  if (selected_.host_offsets != nullptr)
    selected_.host_offsets = packed_.documents.host_offsets + documents.first;
}

void DeviceBatch::mark_all_words() {
  for (Index word = 0; word < row_of_word_.view().size(); ++word)
    word_marks()[word / 64] |= std::uint64_t{1} << (word % 64);
}

Index DeviceBatch::marked_words() const {
  Index marked = 0;
  for (const std::uint64_t bits : word_marks()) marked += std::popcount(bits);
  return marked;
}

void DeviceBatch::list_words() {
  std::int32_t* next = upload_.stage(marked_words()).data();
  for_each_marked(word_marks(), [&](std::int32_t word) { *next++ = word; });
  words_ = upload_.send();
}

void DeviceBatch::size_weights(Index rows, Index topics) {
  const Index length = float_row_length(topics);
  if (const Index cells = rows * length; cells > weight_rows_.view().size()) {
    const Index most = std::min(most_cells_, row_of_word_.view().size() * length);
    weight_rows_.resize_exactly(std::max(cells, std::min(with_headroom(cells), most)));
  }
  weights_ = {{weight_rows_.view().data, {rows, length}}, log_scales_.resize(rows), row_of_word_.view()};
}

void DeviceBatch::weigh_words(const Topics& topics, WordWeighting weighting) {
  size_weights(words_.size(), topics.size());
  device_.topics().weigh_words(topics, words_, weighting, weights_);
}

const WordWeights& DeviceBatch::make_room(const std::vector<std::vector<std::int32_t>>& lists, int owners,
                                          Index topics) {
  const std::span<std::int32_t> rows = upload_.stage(row_of_word_.view().size());
  std::int32_t row = 0;
  for (Index list = 0; list < std::ssize(lists); ++list) {
    for (const Index owners_row : lists[list]) rows[owners_row * owners + list % owners] = row++;
  }
  device_.copy(row_of_word_.view().data, upload_.send().data, row_of_word_.view().bytes());
  size_weights(row, topics);
  return weights_;
}

}  // namespace infogeo::topics
