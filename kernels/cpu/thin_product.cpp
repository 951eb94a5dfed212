#include "kernels/cpu/thin_product.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/thin_product.cpp"
#include <hwy/foreach_target.h>  // includes this file again for each target
// This must follow it.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace infogeo::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <int rows, int vectors, class Tag>
HWY_INLINE void multiply_tile(const ThinProduct& product, Index top, Index left) {
  const Tag tag;
  constexpr Index lanes = hn::MaxLanes(Tag());
  const auto [a, a_row_step, a_depth_step, b, out, width, depth, alpha, beta] = product;
  hn::Vec<Tag> sums[rows * vectors];
#pragma GCC unroll 24
  for (int cell = 0; cell < rows * vectors; ++cell) {
    sums[cell] = hn::Zero(tag);
    __builtin_prefetch(out + (top + cell / vectors) * width + left + cell % vectors * lanes);
  }
  for (Index k = 0; k < depth; ++k) {
#pragma GCC unroll 24
    for (int cell = 0; cell < rows * vectors; ++cell) {
      sums[cell] = hn::MulAdd(hn::Set(tag, a[(top + cell / vectors) * a_row_step + k * a_depth_step]),
                              hn::LoadU(tag, b + k * width + left + cell % vectors * lanes), sums[cell]);
    }
  }
#pragma GCC unroll 24
  for (int cell = 0; cell < rows * vectors; ++cell) {
    double* to = out + (top + cell / vectors) * width + left + cell % vectors * lanes;
    const auto kept = beta == 0 ? hn::Zero(tag) : hn::Mul(hn::Set(tag, beta), hn::LoadU(tag, to));
    hn::StoreU(hn::MulAdd(hn::Set(tag, alpha), sums[cell], kept), tag, to);
  }
}

template <int rows>
HWY_INLINE void multiply_band(const ThinProduct& product, Index top) {
  using Whole = hn::ScalableTag<double>;
  constexpr Index lanes = hn::MaxLanes(Whole());
  Index j = 0;
  for (; j + 3 * lanes <= product.width; j += 3 * lanes) multiply_tile<rows, 3, Whole>(product, top, j);
  for (; j + lanes <= product.width; j += lanes) multiply_tile<rows, 1, Whole>(product, top, j);
  for (; j < product.width; ++j) multiply_tile<rows, 1, hn::CappedTag<double, 1>>(product, top, j);
}

void multiply_thin_rows(const ThinProduct& product, Range rows) {
  constexpr int band = hn::MaxLanes(hn::ScalableTag<double>()) == 8 ? 8 : 4;  // as the registers allow
  Index i = rows.first;
  for (; i + band <= rows.last; i += band) multiply_band<band>(product, i);
  for (; i < rows.last; ++i) multiply_band<1>(product, i);
}

}  // namespace
}  // namespace infogeo::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infogeo::cpu {

HWY_EXPORT(multiply_thin_rows);

void multiply_rows(const ThinProduct& product, Range rows) {
  HWY_DYNAMIC_DISPATCH(multiply_thin_rows)(product, rows);
}

}  // namespace infogeo::cpu
#endif
