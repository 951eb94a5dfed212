#pragma once

#include "kernels/core/view.hpp"

namespace infogeo {

/// Part of a row-major matrix in a device's memory, not owned.
template <class T>
struct Block {
  T* data = nullptr;
  Index rows = 0;
  Index columns = 0;
  Index stride = columns;
  bool is_transposed = false;  // only a product heeds this

  constexpr T* operator[](Index row) const { return data + row * stride; }
  constexpr Index size() const { return rows * columns; }

  constexpr Block some_rows(Index first, Index count) const {
    return {(*this)[first], count, columns, stride};
  }
  constexpr Block some_columns(Index first, Index count) const { return {data + first, rows, count, stride}; }
  /// A layer's inputs end in a column of ones, and its weights in the biases.
  constexpr Block without_last_column() const { return some_columns(0, columns - 1); }
  constexpr Block transposed() const { return {data, rows, columns, stride, true}; }

  template <std::same_as<const T> U>
  constexpr operator Block<U>() const {
    return {data, rows, columns, stride, is_transposed};
  }
};

/// A product's factor of `rows` x `columns`, which is stored so or transposed.
template <class T>
constexpr Block<T> gemm_operand(T* data, bool is_transposed, Index rows, Index columns) {
  return is_transposed ? Block<T>{data, columns, rows}.transposed() : Block<T>{data, rows, columns};
}

template <class T>
constexpr Block<T> as_row(View<T> values) {
  return {values.data, 1, values.size()};
}

}  // namespace infogeo
