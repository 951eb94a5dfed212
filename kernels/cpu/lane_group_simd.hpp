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

  /// A group's items of `size` values that lie end to end.
  static HWY_INLINE void prefetch(const Real* first, int size) {
    for (int k = 0; k < std::min(P::lanes * size, 2048); k += 64 / sizeof(Real))
      __builtin_prefetch(first + k, 0, 2);
  }

  /// `count` values from `offset` on.
  static HWY_INLINE void load(const Places& from, Index offset, int count, P* HWY_RESTRICT to) {
    for (int first = 0; first < P::lanes; first += bundle) {
      const Real* sources[bundle];
#pragma GCC unroll 4
      for (int l = 0; l < bundle; ++l) sources[l] = from[first + l] + offset;
      int k = 0;
      for (; in_blocks && k + 4 <= count; k += 4) {
        Real* const targets[] = {&to[k].lane(first), &to[k + 1].lane(first), &to[k + 2].lane(first),
                                 &to[k + 3].lane(first)};
        transpose_block(sources, k, targets, 0);
      }
      for (; k < count; ++k) {
#pragma GCC unroll 4
        for (int l = 0; l < bundle; ++l) to[k].lane(first + l) = sources[l][k];
      }
    }
  }
  static HWY_NOINLINE void load(const Places& from, Index offset, int n, Square<P> to) {
    if (std::ranges::count(from, from[0]) == P::lanes) {  // one point against many
      for (int i = 0; i < n; ++i) {
        for (int j = 0; j < n; ++j) to(i, j) = P::all(from[0][offset + i * n + j]);
      }
      return;
    }
    if (to.stride == n) return load(from, offset, n * n, to.data);
    for (int i = 0; i < n; ++i) load(from, offset + i * n, n, &to(i, 0));
  }

  HWY_INLINE void store(const P* HWY_RESTRICT from, int count, Rows<Real> to) const {
    for (int first = 0; first < used_; first += bundle) {
      Real* targets[bundle];
#pragma GCC unroll 4
      for (int l = 0; l < bundle; ++l) targets[l] = to[items_[first + l]];
      int k = 0;
      for (; in_blocks && k + 4 <= count; k += 4) {
        const Real* const start = reinterpret_cast<const Real*>(from + k) + first;
        const Real* const sources[] = {start, start + P::lanes, start + 2 * P::lanes, start + 3 * P::lanes};
        transpose_block(sources, 0, targets, k);
      }
      for (; k < count; ++k) {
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
  static constexpr bool in_blocks = P::vector_lanes >= 4;

  /// to[l][to_offset + k] = from[k][from_offset + l], for k and l below 4, the last l first.
  static HWY_INLINE void transpose_block([[maybe_unused]] const Real* const* from,
                                         [[maybe_unused]] int from_offset, [[maybe_unused]] Real* const* to,
                                         [[maybe_unused]] int to_offset) {
#if HWY_TARGET != HWY_SCALAR
    if constexpr (in_blocks) {
      const hn::CappedTag<Real, 4> four;
      const auto row = [&](int k) HWY_ATTR { return hn::LoadU(four, from[k] + from_offset); };
      // Within each pair of rows, then between the pairs.
      const auto even = [&](int k) HWY_ATTR { return hn::OddEven(hn::DupEven(row(k + 1)), row(k)); };
      const auto odd = [&](int k) HWY_ATTR { return hn::OddEven(row(k + 1), hn::DupOdd(row(k))); };
      const auto even_0 = even(0);
      const auto even_2 = even(2);
      const auto odd_0 = odd(0);
      const auto odd_2 = odd(2);
      hn::StoreU(hn::ConcatUpperUpper(four, odd_2, odd_0), four, to[3] + to_offset);
      hn::StoreU(hn::ConcatUpperUpper(four, even_2, even_0), four, to[2] + to_offset);
      hn::StoreU(hn::ConcatLowerLower(four, odd_2, odd_0), four, to[1] + to_offset);
      hn::StoreU(hn::ConcatLowerLower(four, even_2, even_0), four, to[0] + to_offset);
    }
#endif
  }

  int used_;
  std::array<Index, P::lanes> items_;
};

}  // namespace infogeo::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
