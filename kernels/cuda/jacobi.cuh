#pragma once

// Cholesky's and Jacobi's methods for a Team, in registers, shared memory or global memory alike. Each
// function expects its inputs to be visible to the whole team, and leaves its results so.

#include "kernels/cuda/teams.cuh"

namespace infogeo::cuda {

// A rotation's angle may be a few bits off, as the next sweep mends that.
__device__ inline float rough_quotient(float a, float b) { return __fdividef(a, b); }
__device__ inline double rough_quotient(double a, double b) { return a / b; }
__device__ inline float inverse_root(float x) { return rsqrtf(x); }
__device__ inline double inverse_root(double x) { return rsqrt(x); }

/// An error here would rescale both columns for good, so a Newton step follows the hardware's estimate.
template <class Real>
__device__ __forceinline__ Real cosine_from_tangent(Real t) {
  const Real squared_secant = 1 + t * t;
  const Real c = inverse_root(squared_secant);
  return c + c / 2 * (1 - squared_secant * c * c);
}

/// Puts L below the diagonal of `a`, L^-T above it, and the reciprocals of L's diagonal in `reciprocals`.
/// Says whether the matrix passes the rank test.
template <class Team, class Real>
__device__ __forceinline__ bool cholesky(const Team& team, Square<Real> a, Real* reciprocals, Real epsilon) {
  INFOGEO_UNROLL_FOR_TEAM
  for (int j = 0; j < team.n; ++j) {
    const auto rest = [&](int i) {
      return a(i, j) - sum_over(0, j, [&](int k) { return a(i, k) * a(j, k); });
    };
    const Real reciprocal = 1 / std::sqrt(rest(j));  // by every thread, which saves a barrier
    if (team.rank == 0) reciprocals[j] = reciprocal;
    INFOGEO_UNROLL_FOR_TEAM
    for (int i = j + 1 + team.rank; i < team.n; i += team.size) a(i, j) = rest(i) * reciprocal;
    team.sync();
  }
  Real trace = 0;
  for_share(team, [&](int j) {
    trace += reciprocals[j] * a(j, j) * reciprocals[j];
    INFOGEO_UNROLL_FOR_TEAM
    for (int i = j + 1; i < team.n; ++i) {
      const Real others = sum_over(j + 1, i, [&](int k) { return a(i, k) * a(j, k); });
      a(j, i) = -(a(i, j) * reciprocals[j] + others) * reciprocals[i];
      trace += a(j, i) * a(j, j) * a(j, i);
    }
  });
  team.sync();
  return team.sum(trace) * rank_tolerance(team.n, epsilon) < 1;
}

/// Turns what `cholesky` left into L alone, or into the identity if it failed.
template <class Team, class Real>
__device__ __forceinline__ void keep_lower(const Team& team, Square<Real> a, const Real* reciprocals,
                                           bool passed) {
  for_entries(team, [&](int i, int j) {
    if (i == j) {
      a(i, j) = passed ? 1 / reciprocals[j] : 1;
    } else if (i < j || !passed) {
      a(i, j) = 0;
    }
  });
  team.sync();
}

/// Makes columns p and q orthogonal, and says whether they were not.
template <class Team, class Real>
__device__ __forceinline__ bool rotate_columns(const Team& team, Square<Real> g, Square<Real> follower, int p,
                                               int q, Real tolerance) {
  Real xx = 0;
  Real yy = 0;
  Real xy = 0;
  Real terms = 0;
  INFOGEO_UNROLL
  for (int i = 0; i < team.n; ++i) {
    xx += g(i, p) * g(i, p);
    yy += g(i, q) * g(i, q);
    xy += g(i, p) * g(i, q);
    terms += std::abs(g(i, p)) * std::abs(g(i, q));
  }
  if (!(std::abs(xy) > tolerance * orthogonality_scale(terms, xx, yy) &&
        std::fmin(xx, yy) > std::numeric_limits<Real>::min()))
    return false;

  // Scaled by the larger of the two, so that their squares cannot both underflow.
  const Real half_gap = (yy - xx) / 2;
  const Real scale =
      rough_quotient(Real(1), std::fmax(std::abs(half_gap), std::abs(xy)) + std::numeric_limits<Real>::min());
  const Real coupling = xy * scale;
  const Real gap = half_gap * scale;
  const Real squared = gap * gap + coupling * coupling;
  const Real t = rough_quotient(coupling, gap + std::copysign(squared * inverse_root(squared), gap));
  const Real c = cosine_from_tangent(t);
  const Real s = c * t;
  // The compiler cannot tell that rows do not overlap, so two are read before either is written.
  const auto rotate = [&](Square<Real> a) {
    INFOGEO_UNROLL
    for (int i = 0; i < team.n; i += 2) {
      const int next = i + 1 < team.n ? i + 1 : i;
      const Real x[] = {a(i, p), a(next, p)};
      const Real y[] = {a(i, q), a(next, q)};
      a(i, p) = c * x[0] - s * y[0];
      a(i, q) = s * x[0] + c * y[0];
      a(next, p) = c * x[1] - s * y[1];
      a(next, q) = s * x[1] + c * y[1];
    }
  };
  rotate(g);
  if (follower.data != nullptr) rotate(follower);
  return true;
}

/// One-sided Jacobi: rotates the columns of `g` until they are orthogonal, and those of `follower`, if any,
/// alike. Then they are scaled to length 1, and `lengths` has the singular values, or NaN if they did not
/// converge. A thread takes a pair of columns in each round of a round-robin tournament.
template <class Team, class Real>
__device__ __forceinline__ void orthogonalise(const Team& team, Square<Real> g, Square<Real> follower,
                                              Real* lengths) {
  const Real unit = normalise(team, g, Real(0));
  const Real tolerance = orthogonality_tolerance<Real>(team.n);
  const int rounds = (team.n - 1) | 1;  // column `rounds` sits still, or is absent if n is odd
  bool moved = true;
  INFOGEO_KEEP_LOOP
  for (int sweep = 0; sweep < most_iterations && moved; ++sweep) {
    moved = false;
    INFOGEO_UNROLL_FOR_TEAM
    for (int round = 0; round < rounds; ++round) {
      INFOGEO_UNROLL_FOR_TEAM
      for (int seat = team.rank; 2 * seat < rounds; seat += team.size) {
        const int p = round + seat - (round + seat < rounds ? 0 : rounds);
        const int q = seat == 0 ? rounds : round - seat + (round < seat ? rounds : 0);
        if (q < team.n) moved |= rotate_columns(team, g, follower, p, q, tolerance);
      }
      team.sync();
    }
    moved = team.any(moved);
  }
  for_share(team, [&](int j) {
    const Real squared = sum_over(0, team.n, [&](int i) { return g(i, j) * g(i, j); });
    const bool vanished = squared <= std::numeric_limits<Real>::min();
    const Real length = vanished ? 0 : std::sqrt(squared);
    const Real inverse = vanished ? 0 : 1 / length;
    INFOGEO_UNROLL
    for (int i = 0; i < team.n; ++i) g(i, j) *= inverse;
    lengths[j] = moved ? not_a_number<Real> : length * unit;
  });
  team.sync();
}

}  // namespace infogeo::cuda
