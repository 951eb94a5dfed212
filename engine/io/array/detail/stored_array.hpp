#pragma once

// What a format provides. A new one is a file with an `open_` function, and a line in open_array.cpp.

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/io/array/array_reader.hpp"
#include "engine/io/table/options.hpp"

namespace infogeo::arrays {

struct ArrayInfo {
  std::string name;
  Shape shape;                // as the user's own tools show it
  bool column_major = false;  // the stored axes are those of `shape`, reversed
  NumberType type;
  bool is_result = false;                         // infogeo wrote it, so its batch comes first
  std::optional<Index> item_axes;                 // if the file records how many make an item
  RowNames rows;                                  // for the first axis
  std::optional<std::vector<std::string>> texts;  // in place of numbers, if labels were asked for
  std::vector<std::string> headings;              // for the last axis
  bool is_rearranged = false;                     // they are not in the file's order
  bool is_table = false;                          // its columns can be chosen
  bool is_our_table = false;                      // a column of a table that infogeo wrote
  bool is_saved = false;                          // infogeo stored the headings with it
  Rounding rounding;                              // of numbers that were printed
  const std::byte* packed = nullptr;  // the values, if they are a caller's, and in row-major order
  Device* gpu = nullptr;              // if those are not on the host

  Shape stored_shape() const { return column_major ? Shape(shape.rbegin(), shape.rend()) : shape; }
  /// Throws if the shape is beyond any file.
  Index bytes() const;
};

/// A block of an array, along its stored axes.
struct Box {
  Shape start;
  Shape count;
};

class StoredArray : public ArrayInfo {
 public:
  explicit StoredArray(ArrayInfo info) : ArrayInfo(std::move(info)) {}
  virtual ~StoredArray() = default;

  /// The values as they are stored, packed in row-major order.
  virtual void read(const Box& box, std::byte* values) const = 0;
  /// Says along which stored axis the reads will advance.
  virtual void expect_reads_along(std::size_t /*axis*/) {}
};

using ArrayPointer = std::unique_ptr<StoredArray>;

/// The values lie one after another from `offset`. Throws if the file ends before they do.
ArrayPointer array_in_file(ArrayInfo info, const std::string& path, Index offset);
ArrayPointer array_in_memory(ArrayInfo info, std::shared_ptr<const void> values);
ArrayPointer array_of_texts(std::string name, Shape shape, std::vector<std::string> texts);

struct ArrayRequest {
  Source file;
  std::string path;    // its label
  std::string member;  // what follows the colon
  ArrayForm form;
  bool labels = false;  // text is welcome, and `form.items` is given
  /// Another column of a table gives the ids if this holds for all its cells.
  std::function<bool(const std::string&)> names_an_item;
  TableChoices table;

  std::string name() const { return member.empty() ? path : path + ":" + member; }
};

ArrayRequest parse_specification(const Source& source);
ArrayPointer open_array(ArrayRequest request);

ArrayPointer open_hdf5(const ArrayRequest& request, bool from_matlab);
/// Null if the file is not one.
ArrayPointer open_idx(const ArrayRequest& request);
/// Null if it is a file.
ArrayPointer open_memory(const ArrayRequest& request);
ArrayPointer open_mat(const ArrayRequest& request);
ArrayPointer open_npy(const ArrayRequest& request);
ArrayPointer open_npz(const ArrayRequest& request);
ArrayPointer open_table(const ArrayRequest& request);

/// The whole of a .npy file.
ArrayPointer npy_from_bytes(const std::string& name, std::string bytes, bool labels);
bool is_mat4(std::string_view head);

/// An array in a file that may hold several.
struct Member {
  std::string name;
  std::string shape;  // for messages, if it is known
};

/// The place of the member that is asked for, or of the only one. Otherwise throws, with a list of them.
std::size_t choose_member(const ArrayRequest& request, const std::vector<Member>& members,
                          std::string_view noun);

[[noreturn]] void refuse_content(const std::string& name, std::string_view content, std::string_view advice);
[[noreturn]] void refuse_complex(const std::string& name);
[[noreturn]] void refuse_text(const std::string& name);
[[noreturn]] void refuse_damaged(const std::string& name, std::string_view reason);

/// At most `bytes` from the start of a file.
std::string file_head(const std::string& path, Index bytes);
Index product(std::span<const Index> extents);
/// A text such as "(3, 4)".
std::string shape_text(const Shape& shape);

/// From UTF-32 or, where they pair up, UTF-16 units. Drops the zeros that pad the end.
std::string utf8_from(std::u32string_view units);
/// The rows of a MATLAB char matrix, which is column-major and padded with blanks.
std::vector<std::string> char_matrix_rows(std::u32string_view units, Index rows);

}  // namespace infogeo::arrays
