#include "engine/io/array/detail/item_reader.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

namespace infogeo::arrays {
namespace {

static_assert(std::endian::native == std::endian::little);

struct Half {
  std::uint16_t bits;

  explicit operator float() const {
    const std::uint32_t shifted = (bits & 0x7FFFU) << 13U;
    const float magnitude = (bits & 0x7C00U) == 0x7C00U ? std::bit_cast<float>(shifted | 0x7F800000U)
                                                        : std::bit_cast<float>(shifted) * 0x1p112F;
    return (bits & 0x8000U) != 0 ? -magnitude : magnitude;
  }
};

template <class Stored, class T>
T load_value(const std::byte* values, Index place) {
  Stored value;
  std::memcpy(&value, values + place * sizeof value, sizeof value);
  if constexpr (std::is_same_v<Stored, Half>) {
    return static_cast<T>(static_cast<float>(value));
  } else {
    return static_cast<T>(value);  // NOLINT(bugprone-signed-char-misuse): a number, not a character
  }
}

template <class Work>
void with_stored_type(NumberType type, const Work& work) {
  const auto by_kind = [&](auto real, auto integer, auto natural) {
    if (type.kind == NumberType::real) return work(real);
    return type.kind == NumberType::integer ? work(integer) : work(natural);
  };
  if (type.bytes == 8) return by_kind(double{}, std::int64_t{}, std::uint64_t{});
  if (type.bytes == 4) return by_kind(float{}, std::int32_t{}, std::uint32_t{});
  if (type.bytes == 2) return by_kind(Half{}, std::int16_t{}, std::uint16_t{});
  return type.kind == NumberType::integer ? work(std::int8_t{}) : work(std::uint8_t{});
}

template <class Word>
void swap_bytes(std::span<std::byte> bytes) {
  for (std::size_t i = 0; i < bytes.size(); i += sizeof(Word)) {
    Word word = 0;
    std::memcpy(&word, &bytes[i], sizeof word);
    word = static_cast<Word>(__builtin_bswap64(word) >> (64 - 8 * sizeof word));
    std::memcpy(&bytes[i], &word, sizeof word);
  }
}

}  // namespace

ItemReader::ItemReader(const StoredArray& array, int item_rank, bool batch_last) : array_(&array) {
  const Index rank = std::ssize(array.shape);
  std::vector<std::size_t> long_batch_axes;  // an axis of one changes no order
  std::vector<std::size_t> long_item_axes;
  for (Index axis = 0; axis < rank; ++axis) {
    const bool of_item = batch_last ? axis < item_rank : axis >= rank - item_rank;
    const std::size_t stored = array.column_major ? rank - 1 - axis : axis;
    (of_item ? item_axes_ : batch_axes_).push_back(stored);
    (of_item ? item_shape_ : batch_shape_).push_back(array.shape[axis]);
    if (array.shape[axis] > 1) (of_item ? long_item_axes : long_batch_axes).push_back(stored);
  }
  item_size_ = product(item_shape_);
  const bool permuted = !std::ranges::is_sorted(long_batch_axes);
  scattered_ = permuted || (!long_batch_axes.empty() && !long_item_axes.empty() &&
                            long_item_axes[0] < long_batch_axes[0]);
  in_order_ = !scattered_ && std::ranges::is_sorted(long_item_axes);

  // The window stays in cache where it can. Scattered items need one that makes each stretch worth a system
  // call, and with a permuted batch each window may cost a pass over the file.
  constexpr Index mebibyte = Index{1} << 20;
  Index bytes = mebibyte / 4;
  if (scattered_) bytes = std::max(std::min<Index>(item_size_, 4096) * 16384, mebibyte);
  if (permuted) bytes = 256 * mebibyte;
  // Odd, since a stride that is a power of two would crowd a few of the cache's sets.
  window_capacity_ = bytes / std::max<Index>(item_size_ * array.type.bytes, 1) | 1;
}

std::optional<std::size_t> ItemReader::slowest_axis() const {
  for (std::size_t i = 0; i < batch_axes_.size(); ++i) {
    if (batch_shape_[i] > 1) return batch_axes_[i];
  }
  return std::nullopt;
}

Box ItemReader::box_at(Index first, Index most) const {
  Box box{Shape(array_->shape.size(), 0), array_->stored_shape()};
  for (auto i = batch_axes_.size(); i-- > 0;) {
    const Index start = first % batch_shape_[i];
    const Index count = std::min(most, batch_shape_[i] - start);
    box.start[batch_axes_[i]] = start;
    box.count[batch_axes_[i]] = count;
    first /= batch_shape_[i];
    most = count == batch_shape_[i] ? most / count : 1;
  }
  return box;
}

void ItemReader::load_window(Index first, Index wanted) {
  const Box box = box_at(first, scattered_ ? window_capacity_ : std::min(wanted, window_capacity_));
  const NumberType type = array_->type;
  const Index size = product(box.count);
  window_items_ = 0;  // in case the read fails
  if (std::ssize(window_) < size * type.bytes) window_.resize(size * type.bytes);
  array_->read(box, window_.data());
  const std::span loaded = std::span(window_).first(size * type.bytes);
  if (type.big_endian && type.bytes == 2) swap_bytes<std::uint16_t>(loaded);
  if (type.big_endian && type.bytes == 4) swap_bytes<std::uint32_t>(loaded);
  if (type.big_endian && type.bytes == 8) swap_bytes<std::uint64_t>(loaded);
  window_first_ = first;
  window_items_ = size / item_size_;
  if (in_order_) return;

  const auto stride = [&](std::size_t axis) { return product(std::span(box.count).subspan(axis + 1)); };
  window_counts_.clear();
  window_strides_.clear();
  for (const std::size_t axis : batch_axes_) {
    window_counts_.push_back(box.count[axis]);
    window_strides_.push_back(stride(axis));
  }
  if (!scattered_ && !value_offsets_.empty()) return;
  value_offsets_.assign(item_size_, 0);
  Index filled = 1;
  for (auto i = item_axes_.size(); i-- > 0; filled *= item_shape_[i]) {
    const Index step = stride(item_axes_[i]);
    for (Index k = filled; k < filled * item_shape_[i]; ++k)
      value_offsets_[k] = value_offsets_[k - filled] + step;
  }
}

template <class Stored, class T>
void ItemReader::copy_from_window(Index first, Index count, T* values) const {
  const std::byte* window = window_.data();
  const Index size = item_size_;
  if (in_order_) {
    for (Index i = 0; i < count * size; ++i) values[i] = load_value<Stored, T>(window, first * size + i);
    return;
  }
  // A transposition, in tiles so that each cache line is fetched once.
  constexpr Index tile = 64;
  for (Index done = 0; done < count; done += tile) {
    const Index items = std::min(tile, count - done);
    std::array<Index, tile> starts{};
    for (Index j = 0; j < items; ++j) {
      Index rest = first + done + j;
      for (auto i = window_counts_.size(); i-- > 1; rest /= window_counts_[i]) {
        starts[j] += rest % window_counts_[i] * window_strides_[i];
      }
      if (rest > 0) starts[j] += rest * window_strides_[0];
    }
    for (Index from = 0; from < size; from += tile) {
      const Index to = std::min(from + tile, size);
      for (Index j = 0; j < items; ++j) {
        T* item = values + (done + j) * size;
        const Index start = starts[j];
        for (Index k = from; k < to; ++k) item[k] = load_value<Stored, T>(window, start + value_offsets_[k]);
      }
    }
  }
}

template <class T>
void ItemReader::read(Index first, Index count, T* values) {
  constexpr NumberType native{std::is_integral_v<T> ? NumberType::integer : NumberType::real, sizeof(T),
                              false};
  while (count > 0 && item_size_ > 0) {
    Index items = 0;
    if (in_order_ && array_->type == native) {
      const Box box = box_at(first, count);
      array_->read(box, reinterpret_cast<std::byte*>(values));
      items = product(box.count) / item_size_;
    } else {
      if (first < window_first_ || first >= window_first_ + window_items_) load_window(first, count);
      items = std::min(count, window_first_ + window_items_ - first);
      with_stored_type(array_->type, [&](auto stored) {
        copy_from_window<decltype(stored)>(first - window_first_, items, values);
      });
    }
    first += items;
    count -= items;
    values += items * item_size_;
  }
}

template void ItemReader::read(Index, Index, float*);
template void ItemReader::read(Index, Index, double*);
template void ItemReader::read(Index, Index, std::int64_t*);

}  // namespace infogeo::arrays
