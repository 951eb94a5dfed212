// Functions of one coordinate. A back end includes this inside a namespace of its own, once for each SIMD
// target, where it has defined INFOGEO_FORMULA and a Number (a double, or a vector of them) with arithmetic,
// select, fabs, floor, rint, copysign, fma, sqrt, exp and log.

inline constexpr double turns_per_radian = 0.5 * std::numbers::inv_pi;
inline constexpr double least_positive = 1e-300;

/// These keep a NaN in `a`.
INFOGEO_FORMULA Number larger(Number a, Number b) { return select(a < b, b, a); }
INFOGEO_FORMULA Number smaller(Number a, Number b) { return select(b < a, b, a); }

INFOGEO_FORMULA Number square(Number x) { return x * x; }

/// For x >= 0 and a positive exponent.
INFOGEO_FORMULA Number power(Number x, Number exponent) {
  return select(x < least_positive, 0, exp(exponent * log(x)));
}

/// Of t^(2k + 1) in the Taylor series of sin(2 pi t).
template <int k>
inline constexpr double sine_coefficient =
    -sine_coefficient<k - 1> * 4 * std::numbers::pi * std::numbers::pi / (2 * k * (2 * k + 1));
template <>
inline constexpr double sine_coefficient<0> = 2 * std::numbers::pi;

template <int k>
INFOGEO_FORMULA Number sine_series(Number t_squared) {
  if constexpr (k == 10) {
    return sine_coefficient<k>;
  } else {
    return fma(sine_series<k + 1>(t_squared), t_squared, sine_coefficient<k>);
  }
}

/// sin(2 pi t). Whole turns come off exactly, however many. Highway's sine holds only up to 39,000, and
/// CUDA's needs local memory.
INFOGEO_FORMULA Number sine(Number turns) {
  const Number rest = turns - rint(turns);
  const Number folded = smaller(fabs(rest), 0.5 - fabs(rest));
  return copysign(folded * sine_series<0>(square(folded)), rest);
}

/// 1 - cos(2 pi t), which does not cancel near an optimum.
INFOGEO_FORMULA Number versine(Number turns) { return 2 * square(sine(0.5 * turns)); }

/// BBOB's T_osz.
INFOGEO_FORMULA Number oscillate(Number z) {
  const Number turns = log(larger(fabs(z), least_positive)) * turns_per_radian;
  return z * exp(0.049 * (sine(select(z > 0, 10, 5.5) * turns) + sine(select(z > 0, 7.9, 3.1) * turns)));
}

/// BBOB's T_asy. `strength` is its beta times i / (d - 1).
INFOGEO_FORMULA Number skew(Number z, Number strength) {
  const Number positive = larger(z, least_positive);
  return z * exp(strength * sqrt(positive) * log(positive));
}

INFOGEO_FORMULA Number warped(const TestTables& tables, Number z, Number index) {
  switch (tables.warp) {
    case Warp::oscillate:
      return oscillate(z);
    case Warp::skew:
      return skew(z, 0.5 * tables.inverse_span * index);
    case Warp::oscillate_and_skew:
      return skew(oscillate(z), 0.2 * tables.inverse_span * index);
    case Warp::step:
      return select(fabs(z) > 0.5, floor(z + 0.5), floor(10 * z + 0.5) / 10);
    case Warp::square_second_half:
      return select(index < static_cast<double>(tables.dimension), z, square(z));
    default:
      return z;
  }
}
