#pragma once

// What a command takes and gives in memory, where the command line has files.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "infogeo/error.hpp"

namespace infogeo {

struct ValueType {
  enum Kind { real, integer, natural };

  Kind kind = real;
  int bytes = 8;

  template <class T>
  static constexpr ValueType of() {
    static_assert(std::is_arithmetic_v<T> && sizeof(T) <= 8);
    if (std::is_floating_point_v<T>) return {real, sizeof(T)};
    return {std::is_signed_v<T> ? integer : natural, sizeof(T)};
  }
  bool operator==(const ValueType&) const = default;
};

/// The caller's numbers. They are read during the call, and never changed.
struct ArrayView {
  ArrayView() = default;
  template <class T>
  ArrayView(const T* values, std::vector<std::int64_t> extents)
      : data(values), type(ValueType::of<T>()), shape(std::move(extents)) {}
  template <class T>
  ArrayView(const std::vector<T>& values) : ArrayView(values.data(), {std::ssize(values)}) {}

  const void* data = nullptr;
  ValueType type;
  std::vector<std::int64_t> shape;
  std::vector<std::int64_t> strides;  // in values; empty for row-major order
  std::optional<int> gpu;             // the CUDA ordinal, if they lie on a GPU
  std::vector<std::string> columns;   // a table's headings, if it has any
};

/// Numbers in row-major order. Copies share them.
struct Array : ArrayView {
  std::shared_ptr<void> memory;

  std::int64_t size() const {
    std::int64_t count = 1;
    for (const std::int64_t extent : shape) count *= extent;
    return count;
  }
  template <class T>
  std::span<T> values() const {
    if (type != ValueType::of<T>()) throw InputError("the array holds another type of number");
    return {static_cast<T*>(memory.get()), static_cast<std::size_t>(size())};
  }
};

/// A corpus as compressed rows: document d has the entries from offsets[d] to offsets[d + 1]. With its words
/// rising and no count 0, it gives the bits that a corpus file gives.
struct Counts {
  std::span<const std::int64_t> offsets;
  std::span<const std::int32_t> words;
  std::span<const std::int32_t> counts;
  std::int64_t terms = 0;
  std::vector<std::string> vocabulary;  // if it is empty, the words are called by their numbers
  int fraction_bits = 0;                // for fractional counts: each is its integer over 2 to this power
};

/// The bytes of an HDF5 file, such as a model. Copies share them.
struct File {
  std::span<const std::byte> bytes;
  std::shared_ptr<const void> memory;  // null if the bytes are the caller's
};

/// In place of an output's path: the output is returned.
struct InMemory {};

}  // namespace infogeo
