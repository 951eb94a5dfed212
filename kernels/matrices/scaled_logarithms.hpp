#pragma once

// For MatrixKernels: log A kept as k and log(A / 2^k), since k log 2 on its diagonal would round away digits
// that a difference of two needs.

#include <limits>

#include "kernels/matrices/row_operations.hpp"

namespace infogeo {

/// out = a / 2^k. For a matrix of ordinary size k is 0, so one near the identity stays there.
template <class Real>
struct TakeScale {
  Rows<const Real> a;
  int n;
  Rows<Real> out;
  Rows<Real> exponents;

  constexpr Index columns() const { return n; }
  INFOGEO_HOST_DEVICE void operator()(Index item, Index j) const {
    Real largest = 0;
    for (int i = 0; i < n; ++i) largest = std::fmax(largest, a[item][i * n + i]);
    const int k = largest >= std::numeric_limits<Real>::min() && largest <= std::numeric_limits<Real>::max()
                      ? std::ilogb(largest) / 8 * 8
                      : 0;
    const Real factor = std::ldexp(Real(1), -k);
    for (int i = 0; i < n; ++i) out[item][i * n + j] = a[item][i * n + j] * factor;
    if (j == 0) *exponents[item] = static_cast<Real>(k);
  }
};

/// Adds (alpha k_a + beta k_b) log 2 to n values that are `step` apart.
template <class Real>
struct AddLogScale {
  Real alpha;
  Rows<const Real> a;
  Real beta;
  Rows<const Real> b;
  Rows<Real> values;
  int n;
  int step;

  constexpr Index columns() const { return n; }
  INFOGEO_HOST_DEVICE void operator()(Index item, Index i) const {
    values[item][i * step] += (alpha * *a[item] + beta * *b[item]) * Real(M_LN2);
  }
};

/// The Frobenius distance of pairs of logarithms, each with its k at `exponent`.
template <class Real>
struct LogarithmDistance {
  Pairs<Real> pairs;
  int n;
  Index exponent;
  Real* out;

  static constexpr Index columns() { return 1; }
  INFOGEO_HOST_DEVICE void operator()(Index pair, Index /*cell*/) const {
    const Real* x = pairs.first(pair);
    const Real* y = pairs.second(pair);
    const Real shift = (x[exponent] - y[exponent]) * Real(M_LN2);
    Real sum = 0;
    for (int i = 0; i < n; ++i, x += n + 1, y += n + 1) {
      const Real diagonal = *x - *y + shift;
      sum += diagonal * diagonal +
             2 * sum_of_squares<Real>(n - 1 - i, [x, y](Index j) { return x[j + 1] - y[j + 1]; });
    }
    out[pair] = std::sqrt(sum);
  }
};

}  // namespace infogeo
