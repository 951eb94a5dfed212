#include <algorithm>

#include "kernels/cpu/evolution.hpp"
#include "kernels/evolution/sampling.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/normal_simd.cpp"
#include <hwy/foreach_target.h>  // includes this file again for each target
// These must follow it.
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace infogeo::cpu::HWY_NAMESPACE {
namespace {

void draw_normal_quads(const Random& stream, Index first, View<double, 2> noise, Range quads) {
  namespace hn = hwy::HWY_NAMESPACE;
  const hn::ScalableTag<float> tag;
  constexpr Index chunk = 64;
  const Index width = noise.extents[1];
  const Index in_row = ceil_div(width, 4);
  HWY_ALIGN float units[2 * chunk] = {};
  HWY_ALIGN float angles[2 * chunk] = {};
  for (Index start = quads.first; start < quads.last; start += chunk) {
    const Index count = std::min(chunk, quads.last - start);
    const auto for_quads = [&](const auto& body) {
      for (Index k = 0, row = start / in_row, quad = start % in_row; k < count; ++k) {
        body(k, row, quad);
        if (++quad == in_row) std::tie(row, quad) = std::pair(row + 1, 0);
      }
    };
    for_quads([&](Index k, Index row, Index quad) {
      const auto bits = stream.block_of(first + row, static_cast<std::uint32_t>(quad));
      for (const int pair : {0, 1}) {
        units[2 * k + pair] = unit_from(bits[2 * pair]);
        angles[2 * k + pair] = angle_from(bits[2 * pair + 1]);
      }
    });
    for (Index k = 0; k < 2 * count; k += static_cast<Index>(hn::Lanes(tag))) {
      const auto radius = hn::Sqrt(hn::Abs(hn::Mul(hn::Set(tag, 2), hn::Log(tag, hn::Load(tag, units + k)))));
      const auto angle = hn::Load(tag, angles + k);
      hn::Store(hn::Mul(radius, hn::Cos(tag, angle)), tag, units + k);
      hn::Store(hn::Mul(radius, hn::Sin(tag, angle)), tag, angles + k);
    }
    for_quads([&](Index k, Index row, Index quad) {
      const float four[] = {units[2 * k], angles[2 * k], units[2 * k + 1], angles[2 * k + 1]};
      std::copy_n(four, std::min<Index>(4, width - 4 * quad), noise[row] + 4 * quad);
    });
  }
}

}  // namespace
}  // namespace infogeo::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infogeo::cpu {

HWY_EXPORT(draw_normal_quads);

void draw_quads(const Random& stream, Index first, View<double, 2> noise, Range quads) {
  HWY_DYNAMIC_DISPATCH(draw_normal_quads)(stream, first, noise, quads);
}

}  // namespace infogeo::cpu
#endif
