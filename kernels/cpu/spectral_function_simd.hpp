// Included once for each SIMD target.
#if defined(INFOGEO_SPECTRAL_FUNCTION_SIMD_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef INFOGEO_SPECTRAL_FUNCTION_SIMD_HPP
#undef INFOGEO_SPECTRAL_FUNCTION_SIMD_HPP
#else
#define INFOGEO_SPECTRAL_FUNCTION_SIMD_HPP
#endif

#include "kernels/cpu/pack_simd.hpp"
#include "kernels/matrices/spd_rules.hpp"

HWY_BEFORE_NAMESPACE();
namespace infogeo::cpu::HWY_NAMESPACE {

/// log(offset + x), with what the sum's rounding lost put back.
template <class P>
HWY_INLINE P log_of_sum(const P& offset, const P& x) {
  const P sum = offset + x;
  return sum.log() + (x - (sum - offset)) / sum;
}

/// Replaces each x of `values` by f(offset + x), and returns the lanes where all are in range.
template <class P>
HWY_NOINLINE typename P::Mask evaluate_all(SpectralFunction function, const P& offset, P* values, int count) {
  using Real = typename P::Real;
  const P zero = P::all(0);
  const P limit = P::all(std::numeric_limits<Real>::max() / 2);
  const P exp_limit = P::all(sizeof(Real) == 4 ? 80 : 700);
  typename P::Mask bounded = zero < limit;
  for (int k = 0; k < count; ++k) {
    const P x = values[k];
    const P sum = offset + x;
    typename P::Mask served = zero < limit;
    if (function.kind == SpectralFunction::log) {
      values[k] = (offset > zero).any() ? log_of_sum(offset, x) : x.log();
      served = (sum > zero) & (sum < limit);
    } else if (function.kind == SpectralFunction::exp) {
      served = sum.abs() < exp_limit;
      values[k] = sum.where(served).exp();
    } else if (function.kind == SpectralFunction::sqrt) {
      values[k] = sum.sqrt();
    } else if (function.kind == SpectralFunction::inverse_sqrt) {
      values[k] = P::all(1) / sum.sqrt();
    } else if (function.kind == SpectralFunction::power) {
      served = !served;
    } else {
      values[k] = sum;
    }
    for (std::uint64_t left = (!served).bits(); left != 0; left &= left - 1) {
      const int lane = std::countr_zero(left);
      values[k].lane(lane) = evaluate(function, offset.lane(lane), x.lane(lane));
    }
    bounded = bounded & (values[k].abs() <= limit);
  }
  return bounded;
}

}  // namespace infogeo::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
