#include "kernels/cpu/shapes.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/warp_simd.cpp"
#include <hwy/foreach_target.h>  // includes this file again for each target
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace infogeo::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> warp_tag;
constexpr int warp_step = hn::MaxLanes(warp_tag);

void fill_gain_row(const WarpGrid& grid, const float* x, const float* y, int dimensions, float* gains) {
  const int pitch = grid.pitch();
  for (int j = 0, n = grid.n; j < n; j += warp_step) {
    auto sum = hn::Zero(warp_tag);
    for (int c = 0; c < dimensions; ++c)
      sum = hn::MulAdd(hn::Set(warp_tag, x[c * pitch]), hn::LoadU(warp_tag, y + c * pitch + j), sum);
    hn::StoreU(sum, warp_tag, gains + j);
  }
}

/// Every step rises, so the nodes of a row do not depend on each other.
template <int vectors>
HWY_INLINE void sweep_vectors(const WarpGrid& grid, int steps, const float* gains, float* scores) {
  hn::Vec<decltype(warp_tag)> best[vectors];
  hn::Vec<decltype(warp_tag)> sums[vectors];
#pragma GCC unroll 4
  for (auto& most : best) most = hn::Set(warp_tag, WarpGrid::unreachable);
  for (const WarpStep* step = grid.steps; step != grid.steps + steps; ++step) {
#pragma GCC unroll 4
    for (int v = 0; v < vectors; ++v) sums[v] = hn::LoadU(warp_tag, scores + step->offset + v * warp_step);
    for (const WarpPiece* piece = grid.pieces + step->first_piece; piece != grid.pieces + step->last_piece;
         ++piece) {
      const auto weight = hn::Set(warp_tag, piece->weight);
      const float* cells = gains + piece->offset;
#pragma GCC unroll 4
      for (int v = 0; v < vectors; ++v)
        sums[v] = hn::MulAdd(weight, hn::LoadU(warp_tag, cells + v * warp_step), sums[v]);
    }
#pragma GCC unroll 4
    for (int v = 0; v < vectors; ++v) best[v] = hn::Max(best[v], sums[v]);
  }
#pragma GCC unroll 4
  for (int v = 0; v < vectors; ++v) hn::StoreU(best[v], warp_tag, scores + v * warp_step);
}

void sweep_row(const WarpGrid& grid, int steps, int first, int last, const float* gains, float* scores) {
  for (int j = 0; j <= grid.n; j += warp_step)
    hn::StoreU(hn::Set(warp_tag, WarpGrid::unreachable), warp_tag, scores + j);
  int j = first;
  for (; j + 2 * warp_step < last; j += 4 * warp_step) sweep_vectors<4>(grid, steps, gains + j, scores + j);
  if (j < last) sweep_vectors<2>(grid, steps, gains + j, scores + j);
}

WarpRows warp_rows_here() { return {&fill_gain_row, &sweep_row}; }

}  // namespace
}  // namespace infogeo::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infogeo::cpu {

HWY_EXPORT(warp_rows_here);

WarpRows warp_rows() { return HWY_DYNAMIC_DISPATCH(warp_rows_here)(); }

}  // namespace infogeo::cpu
#endif
