#pragma once

// A GPU's fast functions, wrong by up to the error that the CUDA Programming Guide allows each. As on a card,
// the same argument always gives the same result.

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

#include "tests/emulator/control.hpp"

namespace infogeo::emulator {

/// From -1 to 1 by a hash of the value; 0 if the intrinsics are to be exact.
inline double share_of_error(double exact) {
  static const Settings& chosen = settings();
  if (chosen.intrinsics == Intrinsics::exact) return 0;
  auto bits = std::bit_cast<std::uint64_t>(exact);
  bits = (bits ^ bits >> 32U) * 0x9E3779B97F4A7C15U;
  return static_cast<double>(static_cast<std::int64_t>(bits)) * 0x1p-63;
}

/// The bound counts from the correctly rounded result.
template <class Real, class Wide>
Real off_by_ulps(Wide exact, int ulps) {
  using Bits = std::conditional_t<sizeof(Real) == 4, std::int32_t, std::int64_t>;
  const auto rounded = static_cast<Real>(exact);
  const Real size = std::abs(rounded);
  if (!(size > 2 * std::numeric_limits<Real>::min() && size < std::numeric_limits<Real>::max() / 2))
    return rounded;
  const auto steps = static_cast<Bits>(share_of_error(static_cast<double>(exact)) * (ulps + 0.999));
  return std::bit_cast<Real>(std::bit_cast<Bits>(rounded) + steps);
}

inline float off_by(double exact, double most) {
  return static_cast<float>(exact + most * share_of_error(exact));
}

inline float fast_exp(float x) {
  if (x == 0) return 1;
  return off_by_ulps<float>(std::exp(double{x}),
                            2 + static_cast<int>(std::fmin(std::abs(1.173F * x), 200.0F)));
}
inline float fast_log(float x) {
  const double exact = std::log(double{x});
  return x >= 0.5F && x <= 2 ? off_by(exact, std::exp2(-21.41)) : off_by_ulps<float>(exact, 3);
}
inline float fast_sin(float x) { return off_by(std::sin(double{x}), std::exp2(-21.41)); }
inline float fast_cos(float x) { return off_by(std::cos(double{x}), std::exp2(-21.19)); }

}  // namespace infogeo::emulator
