// The test functions' formulas on vectors. Included once for each SIMD target.
#if defined(INFOGEO_FORMULAS_SIMD_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef INFOGEO_FORMULAS_SIMD_HPP
#undef INFOGEO_FORMULAS_SIMD_HPP
#else
#define INFOGEO_FORMULAS_SIMD_HPP
#endif

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include <cmath>
#include <numbers>

#include "kernels/test_functions/tables.hpp"

HWY_BEFORE_NAMESPACE();
namespace infogeo::cpu::HWY_NAMESPACE::formulas {

namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::CappedTag<double, 8>;
using Condition = hn::Mask<Tag>;
inline constexpr Index lanes = hn::MaxLanes(Tag());

struct Number {
  hn::Vec<Tag> raw;

  HWY_INLINE Number(hn::Vec<Tag> vector) : raw(vector) {}
  HWY_INLINE Number(double value) : raw(hn::Set(Tag(), value)) {}
};

HWY_INLINE Number load(const double* from) { return hn::LoadU(Tag(), from); }
HWY_INLINE void store(Number x, double* to) { hn::StoreU(x.raw, Tag(), to); }

HWY_INLINE Number operator+(Number a, Number b) { return hn::Add(a.raw, b.raw); }
HWY_INLINE Number operator-(Number a, Number b) { return hn::Sub(a.raw, b.raw); }
HWY_INLINE Number operator*(Number a, Number b) { return hn::Mul(a.raw, b.raw); }
HWY_INLINE Number operator/(Number a, Number b) { return hn::Div(a.raw, b.raw); }
HWY_INLINE Condition operator<(Number a, Number b) { return hn::Lt(a.raw, b.raw); }
HWY_INLINE Condition operator>(Number a, Number b) { return hn::Gt(a.raw, b.raw); }

HWY_INLINE Number select(Condition holds, Number yes, Number no) {
  return hn::IfThenElse(holds, yes.raw, no.raw);
}
HWY_INLINE Number fabs(Number x) { return hn::Abs(x.raw); }
HWY_INLINE Number floor(Number x) { return hn::Floor(x.raw); }
HWY_INLINE Number rint(Number x) { return hn::Round(x.raw); }
HWY_INLINE Number copysign(Number x, Number sign) { return hn::CopySign(x.raw, sign.raw); }
HWY_INLINE Number fma(Number a, Number b, Number c) { return hn::MulAdd(a.raw, b.raw, c.raw); }
HWY_INLINE Number sqrt(Number x) { return hn::Sqrt(x.raw); }

/// Highway's own turn overflow and NaN into ordinary numbers.
HWY_INLINE Number exp(Number x) {
  const Number served = select(fabs(x) < 706, x, 0);
  return select(x < -705, 0, select(x < 706, hn::Exp(Tag(), served.raw), x * HUGE_VAL));
}
HWY_INLINE Number log(Number x) { return select(x < HUGE_VAL, hn::Log(Tag(), x.raw), x); }

struct Cell {
  const double* address;
  Index place;
  Number places;

  HWY_INLINE Number index() const { return places; }
  HWY_INLINE Number value(int offset) const { return load(address + offset); }
  HWY_INLINE Number of(const double* table, int offset) const { return load(table + place + offset); }
};

#define INFOGEO_FORMULA HWY_INLINE
#include "kernels/test_functions/transforms_inl.hpp"
// The formulas use the transforms.
#include "kernels/test_functions/formulas_inl.hpp"
#undef INFOGEO_FORMULA

}  // namespace infogeo::cpu::HWY_NAMESPACE::formulas
HWY_AFTER_NAMESPACE();

#endif
