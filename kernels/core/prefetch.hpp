#pragma once

#include "kernels/core/view.hpp"

namespace infogeo {

/// Always inlined, because GCC drops the call to a function that does nothing but prefetch.
template <class T>
[[gnu::always_inline]] inline void prefetch(const T* values, Index count) {
  for (Index i = 0; i < count; i += 64 / sizeof(T)) __builtin_prefetch(values + i);
}

}  // namespace infogeo
