#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>

#ifdef __CUDACC__
#define INFOGEO_HOST_DEVICE __host__ __device__
#else
#define INFOGEO_HOST_DEVICE
#endif

namespace infogeo {

/// Every size and offset.
using Index = std::int64_t;

constexpr Index ceil_div(Index value, Index divisor) { return (value + divisor - 1) / divisor; }
constexpr Index round_up(Index value, Index multiple) { return ceil_div(value, multiple) * multiple; }

/// A dense row-major array in a device's memory, not owned. Only that device's kernels may dereference it.
template <class T, int rank = 1>
struct View {
  T* data = nullptr;
  Index extents[rank] = {};

  /// The same memory in the same shape.
  bool operator==(const View&) const = default;

  constexpr Index size() const {
    Index product = 1;
    for (int axis = 0; axis < rank; ++axis) product *= extents[axis];
    return product;
  }
  constexpr std::size_t bytes() const { return static_cast<std::size_t>(size()) * sizeof(T); }

  /// An element of a vector, or the start of a row of a matrix.
  constexpr decltype(auto) operator[](Index i) const {
    static_assert(rank <= 2);
    if constexpr (rank == 1) {
      return (data[i]);
    } else {
      return data + i * extents[1];
    }
  }

  /// `count` items along the first axis, from `first` on.
  constexpr View slice(Index first, Index count) const {
    View part = *this;
    part.extents[0] = first;
    part.data += part.size();
    part.extents[0] = count;
    return part;
  }

  constexpr View<T> flat() const { return {data, {size()}}; }

  template <std::same_as<const T> U>
  constexpr operator View<U, rank>() const {
    View<U, rank> readable{data};
    for (int axis = 0; axis < rank; ++axis) readable.extents[axis] = extents[axis];
    return readable;
  }
};

}  // namespace infogeo
