// Included once for each SIMD target.
#if defined(INFOGEO_LANE_GROUP_SIMD_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef INFOGEO_LANE_GROUP_SIMD_HPP
#undef INFOGEO_LANE_GROUP_SIMD_HPP
#else
#define INFOGEO_LANE_GROUP_SIMD_HPP
#endif

#include <algorithm>
#include <bit>
#include <span>

#include "kernels/cpu/pack_simd.hpp"
#include "kernels/matrices/spd_rules.hpp"

HWY_BEFORE_NAMESPACE();
namespace infogeo::cpu::HWY_NAMESPACE {

/// The items that are in the lanes, and the way between their memory and Packs.
template <class P>
class LaneGroup {
 public:
  using Real = typename P::Real;
  using Places = std::array<const Real*, P::lanes>;

  /// Spare lanes repeat the last item.
  explicit LaneGroup(std::span<const Index> items) : used_(std::min<int>(P::lanes, std::ssize(items))) {
    for (int l = 0; l < P::lanes; ++l) items_[l] = items[std::min(l, used_ - 1)];
  }

  int used() const { return used_; }
  Index item(int lane) const { return items_[lane]; }

  /// Calls `body(lane)` for each lane in use where `mask` holds.
  template <class Body>
  HWY_INLINE void for_lanes(const typename P::Mask& mask, const Body& body) const {
    for (std::uint64_t left = mask.bits(); left != 0 && std::countr_zero(left) < used_; left &= left - 1)
      body(std::countr_zero(left));
  }

  template <class Locate>
  HWY_INLINE Places places(const Locate& locate) const {
    Places found;
    for (int l = 0; l < P::lanes; ++l) found[l] = locate(items_[l]);
    return found;
  }

  /// `count` values from `offset` on.
  static HWY_INLINE void load(const Places& from, Index offset, int count, P* HWY_RESTRICT to) {
    for (int first = 0; first < P::lanes; first += bundle) {
      const Real* sources[bundle];
#pragma GCC unroll 4
      for (int l = 0; l < bundle; ++l) sources[l] = from[first + l] + offset;
      for (int k = 0; k < count; ++k) {
#pragma GCC unroll 4
        for (int l = 0; l < bundle; ++l) to[k].lane(first + l) = sources[l][k];
      }
    }
  }
  static HWY_NOINLINE void load(const Places& from, Index offset, int n, Square<P> to) {
    if (to.stride == n) return load(from, offset, n * n, to.data);
    for (int i = 0; i < n; ++i) load(from, offset + i * n, n, &to(i, 0));
  }

  HWY_INLINE void store(const P* HWY_RESTRICT from, int count, Rows<Real> to) const {
    for (int first = 0; first < used_; first += bundle) {
      Real* targets[bundle];
#pragma GCC unroll 4
      for (int l = 0; l < bundle; ++l) targets[l] = to[items_[first + l]];
      for (int k = 0; k < count; ++k) {
#pragma GCC unroll 4
        for (int l = bundle - 1; l >= 0; --l) targets[l][k] = from[k].lane(first + l);  // spare lanes first
      }
    }
  }
  HWY_NOINLINE void store(Square<P> from, int n, Rows<Real> to) const {
    if (from.stride == n) return store(from.data, n * n, to);
    for (int i = 0; i < n; ++i) store(&from(i, 0), n, to.field(i * n));
  }

 private:
  /// Lanes that are moved together, with their addresses in registers.
  static constexpr int bundle = std::min(P::lanes, 4);

  int used_;
  std::array<Index, P::lanes> items_;
};

}  // namespace infogeo::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
