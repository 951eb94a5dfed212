#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/io/array/row_names.hpp"
#include "engine/io/hdf5.hpp"
#include "kernels/matrices/rounding.hpp"

namespace infogeo {

class Device;

/// How an array's axes divide into a batch and its items.
struct ArrayForm {
  /// An `item_rank` that leaves one axis for the batch.
  static constexpr int rest = -1;

  /// The last axes, this many, make an item. All others count the batch; with none, there is one item.
  int item_rank = 0;
  /// The first axes make an item instead, as MATLAB users keep them.
  bool batch_last = false;
  /// Items are square matrices, so a table that is not one such matrix may hold one in each row, flattened.
  bool square = false;
  /// How many items are expected, if that is known. It only helps to tell a table's header from its first
  /// row.
  Index items = -1;
  /// The columns to read from a table with a header, in this order. By default, all but `left_out`.
  std::vector<std::string> columns;
  std::vector<std::string> left_out;
  /// A caller's array on a GPU is left there, and only that GPU's thread reads it.
  bool stays_on_gpu = false;
  /// An item of any shape counts as the vector of its values, so no check of the values would show wrong
  /// axes. The axes that a file records then overrule `item_rank`.
  bool flattens = false;
  /// Without such a record, more than one batch axis is refused as ambiguous.
  bool refuses_several_batch_axes = false;
};

/// A user's array of numbers, in whatever type, byte order and axis order it is stored: `file.h5:/dataset`,
/// `file.h5`, `file.npy`, `file.npz:name`, `file.mat:variable`, an IDX file or a CSV table. HDF5 and .npy are
/// read piece by piece. One thread at a time may use it, and that need not be the thread that opened it.
class ArrayReader {
 public:
  ArrayReader(const Source& source, const ArrayForm& form);
  ArrayReader(ArrayReader&&) noexcept;
  ~ArrayReader();

  /// Names for messages, such as "file.h5:/x" and "file.h5:/x[17]".
  const std::string& name() const;
  std::string item_name(Index item) const;
  const Source& file() const;

  /// Empty for a lone item.
  const Shape& batch_shape() const;
  const Shape& item_shape() const;
  Index items() const;
  Index item_size() const;

  /// float32 if that is what the file holds, or less; float64 for all else.
  Element precision() const;
  /// A table's row names, if it has them.
  const std::vector<std::string>& ids() const;
  /// The row names, or else plain row numbers, for pairing.
  const RowNames& row_names() const;
  /// The headings of a table's values, if it has them.
  const std::vector<std::string>& headings() const;
  /// The headings if they can name an item's values, being distinct and not empty; else none.
  std::vector<std::string> column_names() const;
  /// Whether columns that were read by name lie in another order in their table.
  bool is_rearranged() const;
  /// Whether the headings are those that a file of ours remembers.
  bool has_saved_headings() const;
  /// By a table's printed digits, or because its first float64 values are all float32's.
  Rounding rounding() const;
  /// Whether values of this size that differ by `range` differ by no more than the rounding of their type.
  bool is_within_rounding(double range, double magnitude) const;

  /// Reorders the items to go with those of `leader`, if both have ids. See `pair_rows`.
  void pair_with(const RowNames& leader, bool must_match);
  /// Repeats items as NumPy would. The shapes must allow it.
  void broadcast_to(const Shape& batch);

  /// The whole of a caller's array, if it lies in the device's memory just as `read` would give it; else
  /// null.
  const void* in_place(Element element, const Device& device) const;
  bool is_on_gpu() const;

  /// Items `first` to `first + count`, in row-major order.
  void read(Index first, Index count, float* values) const;
  void read(Index first, Index count, double* values) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// The file or memory that holds an array, without the dataset, variable or column.
Source array_file(const Source& source);
bool array_exists(const Source& source);
bool are_in_one_file(const Source& one, const Source& other);
/// Another part, such as "status", of the result that holds this array; or nothing.
Source recorded_part(const Source& source, const std::string& part);
/// The dataset, variable or column that it names, or nothing.
std::string array_member(const Source& source);

/// Whether the shapes are equal, apart from axes of length 1.
inline bool are_alike(Shape a, Shape b) {
  std::erase(a, 1);
  std::erase(b, 1);
  return a == b;
}

}  // namespace infogeo
