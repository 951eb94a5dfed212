#pragma once

#include "kernels/core/status.hpp"
#include "kernels/core/view.hpp"

namespace infogeo {

/// Where each item of a batch starts in a device's memory. With a stride of 0 one item stands for all.
template <class T>
struct Rows {
  T* data = nullptr;
  Index stride = 0;

  constexpr T* operator[](Index item) const { return data + item * stride; }
  constexpr explicit operator bool() const { return data != nullptr; }

  constexpr Rows from(Index item) const { return {data == nullptr ? data : data + item * stride, stride}; }
  /// What starts `offset` values into each item.
  constexpr Rows field(Index offset) const { return {data + offset, stride}; }

  template <std::same_as<const T> U>
  constexpr operator Rows<U>() const {
    return {data, stride};
  }
};

/// Pairs of items: row by row, or each item of `a` with the first `columns` items of `b`.
template <class Real>
struct Pairs {
  Rows<const Real> a;
  Rows<const Real> b;
  Index count = 0;    // of pairs
  Index columns = 0;  // 0 for row by row

  constexpr const Real* first(Index pair) const { return a[columns == 0 ? pair : pair / columns]; }
  constexpr const Real* second(Index pair) const { return b[columns == 0 ? pair : pair % columns]; }
};

}  // namespace infogeo
