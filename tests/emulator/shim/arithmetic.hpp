#pragma once

// CUDA's scalar intrinsics.

#include <math.h>  // NOLINT(modernize-deprecated-headers): CUDA has these overloads in the global namespace

#include <bit>
#include <climits>
#include <type_traits>

#include "tests/emulator/shim/approximations.hpp"

// The C library declares the names of these four, but does not export them.
#define __expf infogeo::emulator::fast_exp
#define __logf infogeo::emulator::fast_log
#define __cosf infogeo::emulator::fast_cos
#define __sinf infogeo::emulator::fast_sin

/// Zero when the divisor is above 2^126, as on a GPU.
inline float __fdividef(float x, float y) {
  return infogeo::emulator::off_by_ulps<float>(static_cast<double>(fabsf(y) > 0x1p126F ? x * 0 : x) / y, 2);
}
inline float __fmul_rn(float x, float y) { return x * y; }
inline float __fsub_rn(float x, float y) { return x - y; }
inline float __frcp_rn(float x) { return 1.0F / x; }
inline float rsqrtf(float x) noexcept {
  return infogeo::emulator::off_by_ulps<float>(1 / sqrt(static_cast<double>(x)), 2);
}
inline double rsqrt(double x) noexcept { return infogeo::emulator::off_by_ulps<double>(1 / sqrtl(x), 1); }

/// Saturates, and turns NaN into the lowest value.
inline long long __double2ll_rn(double x) {
  if (x >= 0x1p63) return LLONG_MAX;
  return x > -0x1p63 ? llrint(x) : LLONG_MIN;
}
inline long long __float2ll_rn(float x) { return __double2ll_rn(x); }
inline double __ll2double_rn(long long x) { return static_cast<double>(x); }
inline float __ll2float_rn(long long x) { return static_cast<float>(x); }

inline int __float_as_int(float x) { return std::bit_cast<int>(x); }
inline unsigned __float_as_uint(float x) { return std::bit_cast<unsigned>(x); }
inline float __int_as_float(int x) { return std::bit_cast<float>(x); }
inline float __uint_as_float(unsigned x) { return std::bit_cast<float>(x); }

inline int __popc(unsigned x) { return std::popcount(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __clz(int x) { return std::countl_zero(static_cast<unsigned>(x)); }

template <class T>
T __ldg(const T* address) {
  return *address;
}
template <class T>
T __ldcg(const T* address) {
  return *address;
}

template <class A, class B>
  requires std::is_arithmetic_v<A> && std::is_arithmetic_v<B>
auto min(A a, B b) {
  using Common = decltype(a + b);
  if constexpr (std::is_floating_point_v<Common>)
    return fmin(Common(a), Common(b));
  else
    return Common(a) < Common(b) ? Common(a) : Common(b);
}

template <class A, class B>
  requires std::is_arithmetic_v<A> && std::is_arithmetic_v<B>
auto max(A a, B b) {
  using Common = decltype(a + b);
  if constexpr (std::is_floating_point_v<Common>)
    return fmax(Common(a), Common(b));
  else
    return Common(a) > Common(b) ? Common(a) : Common(b);
}
