// Included once for each SIMD target.
#if defined(INFOGEO_LINEAR_ALGEBRA_SIMD_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef INFOGEO_LINEAR_ALGEBRA_SIMD_HPP
#undef INFOGEO_LINEAR_ALGEBRA_SIMD_HPP
#else
#define INFOGEO_LINEAR_ALGEBRA_SIMD_HPP
#endif

#include "kernels/cpu/pack_simd.hpp"
#include "kernels/matrices/spd_rules.hpp"

HWY_BEFORE_NAMESPACE();
namespace infogeo::cpu::HWY_NAMESPACE {

// Dense linear algebra with a matrix in each lane of a Pack.

template <class P>
HWY_INLINE P dot(const P* x, const P* y, int count) {
  P sum = x[0] * y[0];
  for (int k = 1; k < count; ++k) sum = sum.plus(x[k], y[k]);
  return sum;
}

/// (x, y) <- (c x - s y, s x + c y)
template <class P>  // NOLINTNEXTLINE(performance-unnecessary-value-param): copies stay in registers
HWY_INLINE void rotate(P* HWY_RESTRICT x, P* HWY_RESTRICT y, int count, const P c, const P s) {
  for (int k = 0; k < count; ++k) {
    const P old_x = x[k];
    const P old_y = y[k];
    x[k] = (c * old_x).minus(s, old_y);
    y[k] = (c * old_y).plus(s, old_x);
  }
}

template <class P>
void set_identity(Square<P> a, int n) {
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j < n; ++j) a(i, j) = P::all(0);
    a(i, i) = P::all(1);
  }
}

template <class P>
void transpose(Square<P> a, int n) {
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j < i; ++j) {
      const P lower = a(i, j);  // NOLINT(performance-unnecessary-copy-initialization): it is overwritten
      a(i, j) = a(j, i);
      a(j, i) = lower;
    }
  }
}

/// How many sums to form at once, so that four vectors' additions overlap.
template <class P>
constexpr int side_by_side = 4 * P::vector_lanes / P::lanes;

/// Calls `use(j, x . rows[j])` for the first `count` rows. A sum has `length(j)` terms, or more for some j
/// whose further terms must be 0. Sums start from +0, since a neighbour's extra iterations may change the
/// sign of a zero.
template <class P, class Length, class Use>
HWY_INLINE void for_dots(const P* x, Square<P> rows, int count, const Length& length, const Use& use) {
  for (int first = 0; first < count; first += side_by_side<P>) {
    const int last = std::min(first + side_by_side<P>, count) - 1;
    const P* y[side_by_side<P>];
    P sums[side_by_side<P>];
#pragma GCC unroll 4
    for (int c = 0; c < side_by_side<P>; ++c) {
      y[c] = &rows(std::min(first + c, last), 0);
      sums[c] = P::all(0);
    }
    for (int k = 0, terms = length(last); k < terms; ++k) {
#pragma GCC unroll 4
      for (int c = 0; c < side_by_side<P>; ++c) sums[c] = sums[c].plus(x[k], y[c][k]);
    }
#pragma GCC unroll 4
    for (int c = 0; c < side_by_side<P>; ++c) use(std::min(first + c, last), sums[c]);
  }
}

/// out = a b^T
template <class P>
HWY_NOINLINE void multiply_transposed(Square<P> a, Square<P> b, Square<P> out, int n) {
  for (int i = 0; i < n; ++i)
    for_dots(&a(i, 0), b, n, [n](int /*j*/) { return n; }, [=](int j, const P& sum) { out(i, j) = sum; });
}

/// The upper triangle of w a w^T, for a lower triangular `w` and a symmetric `a`. `row` has room for one.
template <class P>
HWY_NOINLINE void whiten(Square<P> w, Square<P> a, Square<P> out, P* row, int n) {
  for (int i = 0; i < n; ++i) {
    for_dots(
        &w(i, 0), a, i + 1, [i](int /*k*/) { return i + 1; }, [=](int k, const P& sum) { row[k] = sum; });
    for_dots(row, w, i + 1, [](int j) { return j + 1; }, [=](int j, const P& sum) { out(j, i) = sum; });
  }
}

template <int rows, int columns, class P>
HWY_INLINE void compose_entries(Square<P> u, const P* scaled, Square<P> out, int n, int i, int j) {
  P sums[rows * columns];
#pragma GCC unroll 8
  for (P& sum : sums) sum = P::all(0);
  const P* row = &u(0, j);
  for (int k = 0; k < n; ++k, row += u.stride) {
#pragma GCC unroll 8
    for (int c = 0; c < rows * columns; ++c)
      sums[c] = sums[c].plus(scaled[rows * k + c % rows], row[c / rows]);
  }
#pragma GCC unroll 8
  for (int c = 0; c < rows * columns; ++c)
    out(i + c % rows, j + c / rows) = out(j + c / rows, i + c % rows) = sums[c];
}

template <int rows, class P>
HWY_INLINE void compose_rows(Square<P> u, const P* values, P* HWY_RESTRICT scaled, Square<P> out, int n,
                             int i) {
  constexpr int together = side_by_side<P>;
  for (int k = 0; k < n; ++k) {
#pragma GCC unroll 2
    for (int r = 0; r < rows; ++r) scaled[rows * k + r] = values[k] * u(k, i + r);
  }
  int j = i;
  for (; j + together <= n; j += together) compose_entries<rows, together>(u, scaled, out, n, i, j);
  for (; j < n; ++j) compose_entries<rows, 1>(u, scaled, out, n, i, j);
}

/// out = u^T diag(values) u. `scaled` has room for two rows.
template <class P>
HWY_NOINLINE void compose(Square<P> u, const P* values, P* HWY_RESTRICT scaled, Square<P> out, int n) {
  if (n % 2 == 1) compose_rows<1>(u, values, scaled, out, n, 0);
  for (int i = n % 2; i < n; i += 2) compose_rows<2>(u, values, scaled, out, n, i);
}

/// Fills `lower` with the Cholesky factor L of `a`, and the upper triangle of `inverse` with L^-T.
/// Returns the lanes that pass the rank test.
template <class P>
HWY_NOINLINE typename P::Mask cholesky(Square<P> a, Square<P> lower, Square<P> inverse, int n,
                                       typename P::Real epsilon) {
  for (int j = 0; j < n; ++j) {
    for (int i = j; i < n; ++i) {
      const P rest = j == 0 ? a(j, i) : a(j, i) - dot(&lower(i, 0), &lower(j, 0), j);
      if (i == j) {
        lower(j, j) = rest.sqrt();
        inverse(j, j) = P::all(1) / lower(j, j);
      } else {
        lower(i, j) = rest * inverse(j, j);
        lower(j, i) = inverse(i, j) = P::all(0);
      }
    }
  }
  P trace = P::all(0);
  for (int j = 0; j < n; ++j) {
    const P unit = a(j, j).sqrt();
    for (int i = j; i < n; ++i) {
      if (i > j) inverse(j, i) = -dot(&lower(i, j), &inverse(j, j), i - j) * inverse(i, i);
      const P scaled = inverse(j, i) * unit;
      trace = trace.plus(scaled, scaled);
    }
  }
  return trace < P::all(1 / rank_tolerance(n, epsilon));
}

/// One-sided Jacobi: rotates the rows of `g` until they are orthogonal, and those of `follower`, if any,
/// alike. Then they are scaled to length 1, and `lengths` has the singular values, or NaN if they did not
/// converge.
template <class P>
HWY_NOINLINE void orthogonalise(Square<P> g, Square<P> follower, P* lengths, int n) {
  using Real = typename P::Real;
  const P zero = P::all(0);
  const P one = P::all(1);
  P unit = zero;
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j < n; ++j) unit = unit.max(g(i, j).abs());
  }
  unit = unit.binade();
  const P inverse_unit = one / unit;
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j < n; ++j) g(i, j) = g(i, j) * inverse_unit;
  }

  const P tolerance = P::all(orthogonality_tolerance<Real>(n));
  const P least = P::all(std::numeric_limits<Real>::min());
  typename P::Mask moved = zero < one;
  for (int sweep = 0; sweep < most_iterations && moved.any(); ++sweep) {
    moved = one < zero;
    // Pairs of one sum share no row, so the core overlaps their square roots and divisions.
    for (int sum = 1; sum <= 2 * n - 3; ++sum) {
      for (int p = std::max(0, sum - n + 1); 2 * p < sum; ++p) {
        P* x = &g(p, 0);
        P* y = &g(sum - p, 0);
        P xx = zero;
        P yy = zero;
        P xy = zero;
        P terms = zero;
        for (int k = 0; k < n; ++k) {
          xx = xx.plus(x[k], x[k]);
          yy = yy.plus(y[k], y[k]);
          const P term = x[k] * y[k];
          xy = xy + term;
          terms = terms + term.abs();
        }
        // As orthogonality_scale.
        terms = terms.plus(xx.min(yy), P::all(epsilon_of<Real> * epsilon_of<Real>))
                    .plus(least * P::all(4), one + xx.max(yy));
        const auto active = (xy.abs() > tolerance * terms) & (xx.min(yy) > least);
        if (!active.any()) continue;
        moved = moved | active;
        const P scale = one / ((yy - xx).abs().max(xy.abs()) + least);
        const P gap = (yy - xx) * scale;
        const P coupling = (xy + xy) * scale;
        const P t =
            (coupling / (gap + (gap * gap).plus(coupling, coupling).sqrt().signed_as(gap))).where(active);
        const P c = one / one.plus(t, t).sqrt();
        rotate(x, y, n, c, c * t);
        if (follower.data != nullptr) rotate(&follower(p, 0), &follower(sum - p, 0), n, c, c * t);
      }
    }
  }

  for (int i = 0; i < n; ++i) {
    const P squared = dot(&g(i, 0), &g(i, 0), n);
    const P length = squared.sqrt().where(squared > least);
    const P inverse = (one / length).where(squared > least);
    for (int j = 0; j < n; ++j) g(i, j) = g(i, j) * inverse;
    lengths[i] = P::all(not_a_number<Real>).where(moved, length * unit);
  }
}

}  // namespace infogeo::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
