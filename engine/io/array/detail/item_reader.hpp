#pragma once

#include "engine/io/array/detail/stored_array.hpp"

namespace infogeo::arrays {

/// Delivers the items of a stored array in row-major order and in the type asked for, through a window of
/// bounded size.
class ItemReader {
 public:
  ItemReader(const StoredArray& array, int item_rank, bool batch_last);

  const Shape& batch_shape() const { return batch_shape_; }
  const Shape& item_shape() const { return item_shape_; }
  /// The stored axis along which the batch advances most slowly, if there is a batch.
  std::optional<std::size_t> slowest_axis() const;

  /// For float, double and std::int64_t; the last only from integers.
  template <class T>
  void read(Index first, Index count, T* values);

 private:
  /// The largest box of consecutive items that starts at `first` and has at most `most`.
  Box box_at(Index first, Index most) const;
  void load_window(Index first, Index wanted);
  template <class Stored, class T>
  void copy_from_window(Index first, Index count, T* values) const;

  const StoredArray* array_;
  std::vector<std::size_t> batch_axes_;  // stored axes, in the user's order
  std::vector<std::size_t> item_axes_;
  Shape batch_shape_;
  Shape item_shape_;
  Index item_size_;
  bool in_order_;          // the values are stored just as they are delivered
  bool scattered_;         // consecutive items are not one stretch of the file
  Index window_capacity_;  // in items

  std::vector<std::byte> window_;
  Index window_first_ = 0;
  Index window_items_ = 0;
  Shape window_counts_;  // along the batch's axes
  Shape window_strides_;
  Shape value_offsets_;  // from an item's first value to each of them
};

}  // namespace infogeo::arrays
