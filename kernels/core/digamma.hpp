#pragma once

#include <cmath>

#include "kernels/core/view.hpp"

namespace infogeo {

/// exp(digamma(x)) = factor * exp(-decay). Neither part underflows, and no logarithm is needed.
struct ExpDigamma {
  float factor;
  float decay;
};

namespace exp_digamma_terms {
// exp(digamma(z + 1/2)) = z + c1 / z + c3 / z^3 + c5 / z^5 + ...
constexpr float c1 = 1.0F / 24;
constexpr float c3 = -37.0F / 5760;
constexpr float c5 = 10313.0F / 2903040;
// Above this the decay is below a float's rounding, and its denominator would overflow.
constexpr float largest_decaying = 1e8F;
}  // namespace exp_digamma_terms

INFOGEO_HOST_DEVICE inline float fast_divide(float numerator, float denominator) {
#if defined(__CUDA_ARCH__) || defined(INFOGEO_EMULATED)
  return __fdividef(numerator, denominator);
#else
  return numerator / denominator;
#endif
}

/// For x > 0, both parts to 3e-7 relative: four steps of the recurrence over one denominator, then the
/// series.
INFOGEO_HOST_DEVICE inline ExpDigamma exp_digamma(float x) {
  namespace terms = exp_digamma_terms;
  const float z = x + 3.5F;
  const float r = fast_divide(1.0F, z);
  const float y = fminf(x, terms::largest_decaying);
  const float u = y * (y + 3);
  return {z + r * (terms::c1 + r * r * (terms::c3 + r * r * terms::c5)),
          fast_divide((4 * y + 6) * (u + 1), u * (u + 2))};
}

}  // namespace infogeo
