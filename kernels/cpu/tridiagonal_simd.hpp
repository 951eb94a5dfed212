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
    for (int i = 0; i < m; ++i) {
      const P* HWY_RESTRICT row = &a(k + 1 + i, k + 1);
      const P v_i = v[i];
      P sum = w[i].plus(row[i], v_i);
      for (int j = i + 1; j < m; ++j) {
        sum = sum.plus(row[j], v[j]);
        w[j] = w[j].plus(row[j], v_i);
      }
      w[i] = sum * beta;
      along = along.plus(w[i], v_i);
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

  HWY_INLINE void accumulate_reflections() const {
    set_identity(u, n);
    for (int k = n - 3; k >= 0; --k) {
      const int m = n - k - 1;
      const P* HWY_RESTRICT v = &a(k, k + 1);
      for (int i = k + 1; i < n; ++i) work[i] = betas[k] * dot(&u(i, k + 1), v, m);
      for (int i = k + 1; i < n; ++i) {
        P* HWY_RESTRICT row = &u(i, k + 1);
        const P along = work[i];
        for (int j = 0; j < m; ++j) row[j] = row[j].minus(along, v[j]);
      }
    }
  }

  /// The tangent of the rotation that makes [first off; off second] diagonal.
  static HWY_INLINE P tangent(const P& first, const P& second, const P& off) {
    const P half_gap = (second - first) * P::all(0.5);
    return off / (half_gap + (off * off).plus(half_gap, half_gap).sqrt().signed_as(half_gap));
  }

  HWY_INLINE void iterate() const {
    P threshold = d[n - 1].abs();
    for (int k = 0; k + 1 < n; ++k) threshold = threshold.max(d[k].abs() + e[k].abs());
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
      step(first, top, upper.minus(tangent(upper, lower, off), off));
    }

    const P t = tangent(d[last], d[last + 1], e[last]).where(e[last].abs() > threshold);
    d[last] = d[last].minus(t, e[last]);
    d[last + 1] = d[last + 1].plus(t, e[last]);
    if (u.data == nullptr) return;
    const P c = P::all(1) / P::all(1).plus(t, t).sqrt();
    rotate(&u(last, 0), &u(last + 1, 0), n, c, c * t);
  }

  /// One QL step on rows `top` to the last. No lane's `top` is before `first`.
  HWY_INLINE void step(int first, const P& top, const P& shift) const {
    P* HWY_RESTRICT cosines = betas;
    P* HWY_RESTRICT sines = work;
    P p = d[n - 1] - shift;
    P gamma = p;
    P c = P::all(1);
    P s = P::all(0);
    for (int i = n - 2; i >= first; --i) {
      const auto active = top <= P::all(i);
      const P off = P::all(negligible).where(e[i].abs() < P::all(negligible), e[i]);  // never 0 / 0
      const P r = (off * off).plus(p, p).sqrt();
      e[i + 1] = (s * r).where(active, e[i + 1]);
      const P inverse = P::all(1) / r;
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
    }
    if (u.data == nullptr) return;
    constexpr int columns = side_by_side<P>;
    int j = 0;
    for (; j + columns <= n; j += columns) rotate_columns<columns>(first, j);
    for (; j < n; ++j) rotate_columns<1>(first, j);
  }

  /// Applies a step's rotations to some columns of u. The row that two rotations share stays in registers.
  template <int columns>
  HWY_INLINE void rotate_columns(int first, int column) const {
    const Index stride = u.stride;
    const P* HWY_RESTRICT cosines = betas;
    const P* HWY_RESTRICT sines = work;
    P* HWY_RESTRICT row = &u(n - 1, column);
    P carried[columns];
#pragma GCC unroll 4
    for (int j = 0; j < columns; ++j) carried[j] = row[j];
    for (int i = n - 2; i >= first; --i, row -= stride) {
      const P c = cosines[i];
      const P s = sines[i];
#pragma GCC unroll 4
      for (int j = 0; j < columns; ++j) {
        const P above = row[j - stride];
        row[j] = (s * above).plus(c, carried[j]);
        carried[j] = (c * above).minus(s, carried[j]);
      }
    }
#pragma GCC unroll 4
    for (int j = 0; j < columns; ++j) row[j] = carried[j];
  }
};

}  // namespace infogeo::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
