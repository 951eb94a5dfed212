// Included once for each SIMD target.
#if defined(INFOGEO_PACK_SIMD_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef INFOGEO_PACK_SIMD_HPP
#undef INFOGEO_PACK_SIMD_HPP
#else
#define INFOGEO_PACK_SIMD_HPP
#endif

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include <cstdint>
#include <limits>

HWY_BEFORE_NAMESPACE();
namespace infogeo::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// 1 / sqrt(x) to about an ulp, for a normal x. AVX-512's estimate and a series take a third of the time of a
/// square root and a division.
template <class Vector>
HWY_INLINE Vector inverse_root_of(Vector x) {
  const hn::DFromV<Vector> tag;
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  Vector y;
  if constexpr (sizeof(hn::TFromV<Vector>) == 8) {
    y.raw = _mm512_maskz_rsqrt14_pd(0xff, x.raw);
  } else {
    y.raw = _mm512_maskz_rsqrt14_ps(0xffff, x.raw);
  }
  const Vector miss = hn::NegMulAdd(x * y, y, hn::Set(tag, 1));
  const Vector rest = hn::MulAdd(miss, hn::Set(tag, 0.3125), hn::Set(tag, 0.375));
  return hn::MulAdd(y * miss, hn::MulAdd(miss, rest, hn::Set(tag, 0.5)), y);
#else
  return hn::Set(tag, 1) / hn::Sqrt(x);
#endif
}

// Returns what the expression gives for each vector `v`.
#define INFOGEO_BY_VECTOR(Result, expression)                                          \
  Result result;                                                                       \
  _Pragma("GCC unroll 4") for (int v = 0; v < vectors; ++v) result.of[v] = expression; \
  return result

/// One number of each of `lanes` matrices, so that scalar code works on all at once. It is several vectors
/// wide, since one vector's chain of square roots and divisions would leave the core idle.
template <class RealType, int vectors>
struct Pack {
  using Real = RealType;
  using Tag = hn::ScalableTag<Real>;
  static constexpr int vector_lanes = hn::MaxLanes(Tag());
  static constexpr int lanes = vectors * vector_lanes;

  struct Mask {
    hn::Mask<Tag> of[vectors];

    HWY_INLINE Mask operator&(const Mask& b) const { INFOGEO_BY_VECTOR(Mask, hn::And(of[v], b.of[v])); }
    HWY_INLINE Mask operator|(const Mask& b) const { INFOGEO_BY_VECTOR(Mask, hn::Or(of[v], b.of[v])); }
    HWY_INLINE Mask operator!() const { INFOGEO_BY_VECTOR(Mask, hn::Not(of[v])); }
    HWY_INLINE bool any() const {
      hn::Mask<Tag> all = of[0];
#pragma GCC unroll 4
      for (int v = 1; v < vectors; ++v) all = hn::Or(all, of[v]);
      return !hn::AllFalse(Tag(), all);
    }
    /// Bit l is lane l.
    HWY_INLINE std::uint64_t bits() const {
      std::uint64_t all = 0;
#pragma GCC unroll 4
      for (int v = 0; v < vectors; ++v) {
        std::uint8_t bytes[8] = {};
        hn::StoreMaskBits(Tag(), of[v], bytes);
        all |= (bytes[0] | (std::uint64_t{bytes[1]} << 8U)) << (v * vector_lanes);
      }
      return all;
    }
  };

  hn::Vec<Tag> of[vectors];

  // GCC would copy a large struct in 16-byte pieces, and the next load of a whole vector would stall.
  Pack() = default;
  HWY_INLINE Pack(const Pack& other) { *this = other; }
  HWY_INLINE Pack& operator=(const Pack& other) {  // NOLINT(bugprone-unhandled-self-assignment)
#pragma GCC unroll 4
    for (int v = 0; v < vectors; ++v) of[v] = hn::Load(Tag(), reinterpret_cast<const Real*>(&other.of[v]));
    return *this;
  }

  static HWY_INLINE Pack all(Real value) { INFOGEO_BY_VECTOR(Pack, hn::Set(Tag(), value)); }
  HWY_INLINE Real& lane(int l) { return reinterpret_cast<Real*>(this)[l]; }
  HWY_INLINE Real lane(int l) const { return reinterpret_cast<const Real*>(this)[l]; }

  HWY_INLINE Pack operator+(const Pack& b) const { INFOGEO_BY_VECTOR(Pack, hn::Add(of[v], b.of[v])); }
  HWY_INLINE Pack operator-(const Pack& b) const { INFOGEO_BY_VECTOR(Pack, hn::Sub(of[v], b.of[v])); }
  HWY_INLINE Pack operator*(const Pack& b) const { INFOGEO_BY_VECTOR(Pack, hn::Mul(of[v], b.of[v])); }
  HWY_INLINE Pack operator/(const Pack& b) const { INFOGEO_BY_VECTOR(Pack, hn::Div(of[v], b.of[v])); }
  HWY_INLINE Pack operator-() const { INFOGEO_BY_VECTOR(Pack, hn::Neg(of[v])); }
  HWY_INLINE Mask operator<(const Pack& b) const { INFOGEO_BY_VECTOR(Mask, hn::Lt(of[v], b.of[v])); }
  HWY_INLINE Mask operator>(const Pack& b) const { INFOGEO_BY_VECTOR(Mask, hn::Gt(of[v], b.of[v])); }
  HWY_INLINE Mask operator<=(const Pack& b) const { INFOGEO_BY_VECTOR(Mask, hn::Le(of[v], b.of[v])); }

  /// This plus, or minus, a times b.
  HWY_INLINE Pack plus(const Pack& a, const Pack& b) const {
    INFOGEO_BY_VECTOR(Pack, hn::MulAdd(a.of[v], b.of[v], of[v]));
  }
  HWY_INLINE Pack minus(const Pack& a, const Pack& b) const {
    INFOGEO_BY_VECTOR(Pack, hn::NegMulAdd(a.of[v], b.of[v], of[v]));
  }
  /// This where `mask` holds, and `other` elsewhere.
  HWY_INLINE Pack where(const Mask& mask, const Pack& other) const {
    INFOGEO_BY_VECTOR(Pack, hn::IfThenElse(mask.of[v], of[v], other.of[v]));
  }
  HWY_INLINE Pack where(const Mask& mask) const {
    INFOGEO_BY_VECTOR(Pack, hn::IfThenElseZero(mask.of[v], of[v]));
  }

  HWY_INLINE Pack abs() const { INFOGEO_BY_VECTOR(Pack, hn::Abs(of[v])); }
  HWY_INLINE Pack sqrt() const { INFOGEO_BY_VECTOR(Pack, hn::Sqrt(of[v])); }
  HWY_INLINE Pack inverse_root() const { INFOGEO_BY_VECTOR(Pack, inverse_root_of(of[v])); }
  /// For a normal number.
  HWY_INLINE Pack quick_sqrt() const { return HWY_TARGET <= HWY_AVX3 ? *this * inverse_root() : sqrt(); }
  HWY_INLINE Pack max(const Pack& b) const { INFOGEO_BY_VECTOR(Pack, hn::Max(of[v], b.of[v])); }
  HWY_INLINE Pack min(const Pack& b) const { INFOGEO_BY_VECTOR(Pack, hn::Min(of[v], b.of[v])); }
  /// This must not be negative.
  HWY_INLINE Pack signed_as(const Pack& b) const {
    INFOGEO_BY_VECTOR(Pack, hn::CopySignToAbs(of[v], b.of[v]));
  }
  HWY_INLINE Pack binade() const {
    INFOGEO_BY_VECTOR(
        Pack, hn::And(hn::Max(of[v], hn::Set(Tag(), std::numeric_limits<Real>::min())), hn::Inf(Tag())));
  }

  /// Outside their domains these give ordinary numbers, not NaN or infinity.
  HWY_INLINE Pack log() const { INFOGEO_BY_VECTOR(Pack, hn::Log(Tag(), of[v])); }
  HWY_INLINE Pack exp() const { INFOGEO_BY_VECTOR(Pack, hn::Exp(Tag(), of[v])); }
};

#undef INFOGEO_BY_VECTOR

}  // namespace infogeo::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
