// Included once for each SIMD target.
#if defined(INFOGEO_TRIDIAGONAL_SIMD_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef INFOGEO_TRIDIAGONAL_SIMD_HPP
#undef INFOGEO_TRIDIAGONAL_SIMD_HPP
#else
#define INFOGEO_TRIDIAGONAL_SIMD_HPP
#endif

#include "kernels/cpu/linear_algebra_simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace infogeo::cpu::HWY_NAMESPACE {

/// The symmetric eigenproblem with a matrix in each lane: Householder's reduction, then QL with Wilkinson's
/// shift (Bowdler, Martin, Reinsch and Wilkinson, 1968). The shift is explicit, so a step needs no search for
/// where each lane's matrix splits. A lane's steps are those that its matrix would take alone.
template <class P>
struct TridiagonalSolver {
  using Real = typename P::Real;
  /// Far below rounding, yet its square is a normal number.
  static constexpr Real negligible = epsilon_of<Real> * epsilon_of<Real>;

  /// How many rows a lane may run ahead of the slowest before it waits.
  static constexpr int lookahead = 4;

  /// Columns of u that fit in the registers beside a step. Wide packs hide its latency by themselves.
  static constexpr int overlapped = P::lanes > P::vector_lanes ? 0 : sizeof(P) / 4;

  int n;
  Square<P> a;  // the upper triangle is read, then overwritten; entries are at most about 1
  Square<P> u;  // gets an eigenvector a row, unless it is null
  P* d;         // gets the eigenvalues, or NaN
  P* e;
  P* betas;
  P* work;

  HWY_NOINLINE void solve() const {
    TridiagonalSolver(*this).solve_here();  // a copy, which vector stores cannot alias
  }

 private:
  HWY_INLINE void solve_here() const {
    for (int k = 0; k + 2 < n; ++k) reflect(k);
    for (int k = 0; k < n; ++k) d[k] = a(k, k);
    e[n - 1] = P::all(0);
    if (n > 1) e[n - 2] = a(n - 2, n - 1);
    if (u.data != nullptr) accumulate_reflections();
    if (n > 1) iterate();
  }

  /// Clears row k beyond e[k], and leaves the reflector there.
  HWY_INLINE void reflect(int k) const {
    const int m = n - k - 1;
    P* HWY_RESTRICT v = &a(k, k + 1);
    P* HWY_RESTRICT w = work;
    const P tail = dot(v + 1, v + 1, m - 1);
    const auto needed = tail > P::all(negligible * negligible);
    const P norm = tail.plus(v[0], v[0]).sqrt().signed_as(v[0]);
    e[k] = (-norm).where(needed, v[0]);
    v[0] = v[0] + norm;
    const P beta = (P::all(1) / (norm * v[0])).where(needed);
    betas[k] = beta;

    for (int i = 0; i < m; ++i) w[i] = P::all(0);
    P along = P::all(0);
    const Square<P> rest{&a(k + 1, k + 1), a.stride};
    int done = 0;
    for (; done + side_by_side<P> <= m; done += side_by_side<P>)
      add_products<side_by_side<P>>(rest, m, done, v, w);
    for (; done < m; ++done) add_products<1>(rest, m, done, v, w);
    for (int i = 0; i < m; ++i) {
      w[i] = w[i] * beta;
      along = along.plus(w[i], v[i]);
    }
    along = along * beta * P::all(0.5);
    for (int i = 0; i < m; ++i) w[i] = w[i].minus(along, v[i]);
    for (int i = 0; i < m; ++i) {
      P* HWY_RESTRICT row = &a(k + 1 + i, k + 1);
      const P v_i = v[i];
      const P w_i = w[i];
      for (int j = i; j < m; ++j) row[j] = row[j].minus(v_i, w[j]).minus(w_i, v[j]);
    }
  }

  /// Adds to w what some rows of an upper triangle, and their mirror images, give of its product with v.
  template <int rows>
  static HWY_INLINE void add_products(Square<P> upper, int m, int first, const P* HWY_RESTRICT v,
                                      P* HWY_RESTRICT w) {
    P sums[rows];
    P factors[rows];
#pragma GCC unroll 4
    for (int i = 0; i < rows; ++i) {
      factors[i] = v[first + i];
      sums[i] = w[first + i];
    }
#pragma GCC unroll 4
    for (int i = 0; i < rows; ++i) {
#pragma GCC unroll 4
      for (int j = 0; j < rows; ++j)
        sums[i] = sums[i].plus(upper(first + std::min(i, j), first + std::max(i, j)), factors[j]);
    }
    for (int j = first + rows; j < m; ++j) {
      P mirrored = w[j];
#pragma GCC unroll 4
      for (int i = 0; i < rows; ++i) {
        sums[i] = sums[i].plus(upper(first + i, j), v[j]);
        mirrored = mirrored.plus(upper(first + i, j), factors[i]);
      }
      w[j] = mirrored;
    }
#pragma GCC unroll 4
    for (int i = 0; i < rows; ++i) w[first + i] = sums[i];
  }

  HWY_INLINE void accumulate_reflections() const {
    set_identity(u, n);
    int i = n;
    for (; i > side_by_side<P>; i -= side_by_side<P>) reflect_rows<side_by_side<P>>(i - side_by_side<P>);
    for (; i > 1; --i) reflect_rows<1>(i - 1);
  }

  /// Some rows of u take all their reflections while they are in the nearest cache.
  template <int rows>
  HWY_INLINE void reflect_rows(int first) const {
    const Index stride = u.stride;
    P* HWY_RESTRICT top = &u(first, 0);
    for (int k = std::min(first + rows - 2, n - 3); k >= 0; --k) {
      const P* HWY_RESTRICT v = &a(k, 0);
      P along[rows];
#pragma GCC unroll 4
      for (P& sum : along) sum = P::all(0);
      for (int j = k + 1; j < n; ++j) {
#pragma GCC unroll 4
        for (int i = 0; i < rows; ++i) along[i] = along[i].plus(top[i * stride + j], v[j]);
      }
#pragma GCC unroll 4
      for (int i = 0; i < rows; ++i) along[i] = betas[k] * along[i];
      for (int j = k + 1; j < n; ++j) {
#pragma GCC unroll 4
        for (int i = 0; i < rows; ++i) top[i * stride + j] = top[i * stride + j].minus(along[i], v[j]);
      }
    }
  }

  /// The tangent of the rotation that makes [first off; off second] diagonal.
  static HWY_INLINE P tangent(const P& first, const P& second, const P& off) {
    const P half_gap = (second - first) * P::all(0.5);
    return off / (half_gap + (off * off).plus(half_gap, half_gap).quick_sqrt().signed_as(half_gap));
  }

  /// The most isolated eigenvalue of the last three rows: with the mean taken off and a mean square of 2, the
  /// outer root of x^3 - 3 x = determinant. As a shift, it saves two or three steps.
  HWY_INLINE P outer_eigenvalue() const {
    const P* diagonal = d + n - 3;
    const P mean = (diagonal[0] + diagonal[1] + diagonal[2]) * P::all(Real(1) / 3);
    const P x = diagonal[0] - mean;
    const P y = diagonal[1] - mean;
    const P z = diagonal[2] - mean;
    const P upper = e[n - 3] * e[n - 3];
    const P lower = e[n - 2] * e[n - 2];
    const P squared = (x * x).plus(y, y).plus(z, z).plus(upper + lower, P::all(2)) * P::all(Real(1) / 6);
    const P inverse = squared.inverse_root();
    const P determinant = (x * (y * z - lower)).minus(z, upper) * (inverse * inverse * inverse);
    const P size = determinant.abs();
    // A cubic fitted to the root for sizes from 0 to 2, then a step of Newton's method.
    const P slope = P::all(0.16522).plus(size, P::all(-0.02032).plus(size, P::all(0.00234)));
    P root = P::all(1.73218).plus(size, slope);  // NOLINT(modernize-use-std-numbers): fitted, not sqrt(3)
    const P miss = (root * P::all(-3).plus(root, root)) - size;
    root = root - miss / P::all(-3).plus(root * P::all(3), root);
    return mean.plus(root.signed_as(determinant), squared * inverse);
  }

  HWY_INLINE void iterate() const {
    P threshold = d[n - 1].abs();
    for (int k = 0; k + 1 < n; ++k) threshold = threshold.max(d[k].abs() + e[k].abs());
    const P rough = threshold * P::all(0.01);
    threshold = threshold * P::all(epsilon_of<Real>);

    const int last = n - 2;
    int first = 0;
    for (int steps = 0;; ++steps) {
      while (first < last && !(e[first].abs() > threshold).any()) ++first;
      if (first == last) break;
      // Each lane works on its own first row that has not converged.
      P top = P::all(n);
      P upper = d[first];
      P lower = d[first];
      P off = P::all(1);
      for (int i = std::min(first + lookahead, last) - 1; i >= first; --i) {
        const auto open = e[i].abs() > threshold;
        top = P::all(i).where(open, top);
        upper = d[i].where(open, upper);
        lower = d[i + 1].where(open, lower);
        off = e[i].where(open, off);
      }
      if (steps > most_iterations * n) {
        d[0] = P::all(not_a_number<Real>).where(top < P::all(n), d[0]);
        break;
      }
      // Wilkinson's shift finishes what the other begins.
      const auto far = (P::all(n - 3) <= top) & (top < P::all(last)) & (off.abs() > rough);
      P shift = upper;
      if (((top < P::all(n)) & !far).any()) shift = upper.minus(tangent(upper, lower, off), off);
      if (far.any()) shift = outer_eigenvalue().where(far, shift);
      if (overlapped > 0 && u.data != nullptr && n >= overlapped) {
        step<overlapped>(first, top, shift);
      } else {
        step<0>(first, top, shift);
      }
    }

    const P t = tangent(d[last], d[last + 1], e[last]).where(e[last].abs() > threshold);
    d[last] = d[last].minus(t, e[last]);
    d[last + 1] = d[last + 1].plus(t, e[last]);
    if (u.data == nullptr) return;
    const P c = P::all(1).plus(t, t).inverse_root();
    rotate(&u(last, 0), &u(last + 1, 0), n, c, c * t);
  }

  /// One QL step on rows `top` to the last. No lane's `top` is before `first`. A rotation waits for the last
  /// one's root, and the first `columns` of u are rotated meanwhile.
  template <int columns>
  HWY_INLINE void step(int first, const P& top, const P& shift) const {
    P* HWY_RESTRICT cosines = betas;
    P* HWY_RESTRICT sines = work;
    P p = d[n - 1] - shift;
    P gamma = p;
    P c = P::all(1);
    P s = P::all(0);
    Strip<columns> strip(u, n - 1, 0);
    for (int i = n - 2; i >= first; --i) {
      const auto active = top <= P::all(i);
      const P off = P::all(negligible).where(e[i].abs() < P::all(negligible), e[i]);  // never 0 / 0
      const P squared = (off * off).plus(p, p);
      const P inverse = squared.inverse_root();
      e[i + 1] = (s * (squared * inverse)).where(active, e[i + 1]);
      const P next = (p * (d[i] - shift)).minus(c * off, off);
      c = p * inverse;
      s = off * inverse;
      p = next * inverse;
      const P next_gamma = c * p;
      d[i + 1] = (d[i] + (gamma - next_gamma)).where(active, d[i + 1]);
      gamma = next_gamma;
      if (i < first + lookahead) {  // the step may end here
        e[i] = (s * p).where(active, e[i]);
        d[i] = (shift + gamma).where(active, d[i]);
      }
      cosines[i] = c.where(active, P::all(1));
      sines[i] = s.where(active);
      if (i < n - 2) strip.rotate(cosines[i + 1], sines[i + 1]);
    }
    strip.rotate(cosines[first], sines[first]);
    strip.finish();
    if (u.data == nullptr) return;
    int j = columns;
    for (; j + side_by_side<P> <= n; j += side_by_side<P>) rotate_columns<side_by_side<P>>(first, j);
    for (; j < n; ++j) rotate_columns<1>(first, j);
  }

  template <int columns>
  HWY_INLINE void rotate_columns(int first, int column) const {
    Strip<columns> strip(u, n - 1, column);
    for (int i = n - 2; i >= first; --i) strip.rotate(betas[i], work[i]);
    strip.finish();
  }

  /// Some columns of u, whose rows are rotated in pairs from the last one up. The row that two rotations
  /// share stays in registers.
  template <int columns>
  struct Strip {
    HWY_INLINE Strip(Square<P> of, int last, int column)
        : row(columns > 0 ? &of(last, column) : nullptr), stride(of.stride) {
#pragma GCC unroll 16
      for (int j = 0; j < columns; ++j) carried[j] = row[j];
    }
    // NOLINTNEXTLINE(performance-unnecessary-value-param): copies stay in registers
    HWY_INLINE void rotate(const P c, const P s) {
#pragma GCC unroll 16
      for (int j = 0; j < columns; ++j) {
        const P above = row[j - stride];
        row[j] = (s * above).plus(c, carried[j]);
        carried[j] = (c * above).minus(s, carried[j]);
      }
      if (columns > 0) row -= stride;
    }
    HWY_INLINE void finish() const {
#pragma GCC unroll 16
      for (int j = 0; j < columns; ++j) row[j] = carried[j];
    }

    P* row;
    Index stride;
    P carried[std::max(columns, 1)];
  };
};

}  // namespace infogeo::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
