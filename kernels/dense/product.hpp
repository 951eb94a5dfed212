#pragma once

#include "kernels/matrices/rows.hpp"

namespace infogeo {

/// out = op(a) op(b), of `rows` x `width`, where op transposes or not.
template <class Real>
struct Product {
  Rows<const Real> a;
  bool transpose_a;
  Rows<const Real> b;
  bool transpose_b;
  Rows<Real> out;
  int rows;
  int width;
  int depth;

  constexpr Index columns() const { return Index{rows} * width; }
  INFOGEO_HOST_DEVICE void operator()(Index item, Index cell) const {
    const Index i = static_cast<int>(cell) / width;
    const Index j = static_cast<int>(cell) % width;
    const Real* x = a[item] + (transpose_a ? i : i * depth);
    const Real* y = b[item] + (transpose_b ? j * depth : j);
    const Index x_step = transpose_a ? rows : 1;
    const Index y_step = transpose_b ? 1 : width;
    const auto sum_in = [&](auto sum) {
      for (int k = 0; k < depth; ++k) sum += x[k * x_step] * y[k * y_step];
      return static_cast<Real>(sum);
    };
    out[item][cell] = depth > 64 ? sum_in(0.0) : sum_in(Real{0});  // a long sum would stall in f32
  }
};

}  // namespace infogeo
