// Arrays that the calling program holds, in any layout.

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <ranges>

#include "engine/io/array/detail/stored_array.hpp"
#include "engine/io/table/cell.hpp"
#include "kernels/core/device.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::arrays {
namespace {

template <std::size_t Bytes>
void gather_values(const std::byte* from, Index stride, Index count, std::byte* to) {
  for (Index i = 0; i < count; ++i) std::memcpy(to + i * Bytes, from + i * stride, Bytes);
}

class StridedArray final : public StoredArray {
 public:
  /// `copy` holds the values, if they are not the caller's.
  StridedArray(ArrayInfo info, const std::byte* data, Shape strides, std::shared_ptr<void> copy)
      : StoredArray(std::move(info)), data_(data), strides_(std::move(strides)), copy_(std::move(copy)) {}

  void read(const Box& box, std::byte* values) const override {
    const std::size_t last = shape.size() - 1;
    const Index length = box.count[last];
    const std::byte* line = data_;
    for (std::size_t axis = 0; axis <= last; ++axis) line += box.start[axis] * strides_[axis];
    Shape place(last, 0);
    for (Index left = product(box.count); left > 0; left -= length, values += length * type.bytes) {
      copy_line(line, length, values);
      for (auto axis = last; axis-- > 0;) {
        line += strides_[axis];
        if (++place[axis] < box.count[axis]) break;
        line -= std::exchange(place[axis], 0) * strides_[axis];
      }
    }
  }

 private:
  void copy_line(const std::byte* line, Index length, std::byte* values) const {
    const Index stride = strides_.back();
    if (stride == type.bytes) return static_cast<void>(std::memcpy(values, line, length * type.bytes));
    if (type.bytes == 8) return gather_values<8>(line, stride, length, values);
    if (type.bytes == 4) return gather_values<4>(line, stride, length, values);
    (type.bytes == 2 ? gather_values<2> : gather_values<1>)(line, stride, length, values);
  }

  const std::byte* data_;
  Shape strides_;
  std::shared_ptr<void> copy_;
};

/// Packed, with its batch first, so that any items are one stretch of it.
class ArrayOnGpu final : public StoredArray {
 public:
  explicit ArrayOnGpu(ArrayInfo info) : StoredArray(std::move(info)) {}

  void read(const Box& box, std::byte* values) const override {
    Index first = 0;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) first = first * shape[axis] + box.start[axis];
    gpu->read(values, packed + first * type.bytes, product(box.count) * type.bytes);
  }
};

/// The places of the columns that are asked for, in order.
std::vector<Index> wanted_columns(const StoredArray& table, const ArrayRequest& request) {
  const Headings headings(table.name, table.headings);
  const bool is_chosen = !request.table.columns.empty();
  std::vector<Index> places;
  for (const std::string& name : is_chosen ? request.table.columns : request.form.columns)
    places.push_back(is_chosen ? headings.chosen(name) : headings.require(name));
  if (places.empty())
    std::ranges::copy(std::views::iota(Index{0}, table.shape[1]), std::back_inserter(places));
  for (const std::string& name : request.table.without) std::erase(places, headings.chosen(name));
  return places;
}

ArrayPointer copy_columns(const StoredArray& table, const std::vector<Index>& places) {
  ArrayInfo info{.name = table.name,
                 .shape = {table.shape[0], std::ssize(places)},
                 .column_major = true,
                 .type = table.type,
                 .is_rearranged = !std::ranges::is_sorted(places)};
  const std::shared_ptr<void> copy = allocate_on_host(info.bytes());
  auto* column = static_cast<std::byte*>(copy.get());
  for (const Index place : places) {
    table.read(table.column_major ? Box{{place, 0}, {1, info.shape[0]}} : Box{{0, place}, {info.shape[0], 1}},
               column);
    info.headings.push_back(table.headings[place]);
    column += info.shape[0] * info.type.bytes;
  }
  return array_in_memory(std::move(info), copy);
}

ArrayPointer open_memory_numbers(const ArrayRequest& request, const MemoryArray& given) {
  ArrayInfo info{.name = request.path, .shape = given.shape, .type = given.type, .headings = given.headings};
  const bool stays = given.gpu == nullptr || (request.form.stays_on_gpu && !request.form.batch_last);
  if (stays && given.is_packed()) {
    info.packed = given.data;
    info.gpu = given.gpu;
    if (given.gpu != nullptr) return std::make_unique<ArrayOnGpu>(std::move(info));
  }

  const std::byte* data = given.data;
  std::shared_ptr<void> copy;
  if (given.gpu != nullptr) {
    const auto [first, last] = given.reach();
    copy = allocate_on_host(last - first);
    given.gpu->read(copy.get(), data + first, last - first);
    data = static_cast<const std::byte*>(copy.get()) - first;
  }
  info.column_major = !given.is_packed();
  if (given.is_packed(info.column_major)) return array_in_memory(std::move(info), {copy, data});
  info.column_major = false;
  return std::make_unique<StridedArray>(std::move(info), data, given.strides, std::move(copy));
}

}  // namespace

ArrayPointer open_memory(const ArrayRequest& request) {
  const auto* texts = request.file.memory<MemoryTexts>();
  if (texts != nullptr && request.labels)
    return array_of_texts(request.path, {std::ssize(*texts)}, {texts->begin(), texts->end()});
  const auto* numbers = request.file.memory<MemoryArray>("an array of numbers");
  if (numbers == nullptr) return nullptr;
  ArrayPointer array = open_memory_numbers(request, *numbers);
  if (array->headings.empty() || array->shape.size() != 2) return array;
  const std::vector<Index> places = wanted_columns(*array, request);
  if (!std::ranges::equal(places, std::views::iota(Index{0}, array->shape[1])))
    array = copy_columns(*array, places);
  array->is_table = true;
  return array;
}

}  // namespace infogeo::arrays
