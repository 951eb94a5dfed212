#pragma once

// What every back end's SPD kernels agree on: when a matrix is refused, which method it gets, and the scalar
// mathematics. No status depends on a matrix's scale, or on the units of its rows.
//
// A Team is the threads that share one n x n matrix. It has `n`, `rank` and `size`, a barrier `sync`, and
// `sum`, `max` and `any`, which give every thread the same bits.

#include <bit>
#include <cmath>
#include <limits>
#include <type_traits>

#include "kernels/spd.hpp"

// With a size known at compile time, unrolling keeps a matrix in a GPU thread's registers. Otherwise it pays
// only in the innermost loops, so the others ask their Team.
#ifdef __CUDA_ARCH__
#define INFOGEO_UNROLL _Pragma("unroll")
#define INFOGEO_UNROLL_FOR_TEAM _Pragma("unroll(Team::unrolled)")
#define INFOGEO_KEEP_LOOP _Pragma("unroll 1")
#else
#define INFOGEO_UNROLL
#define INFOGEO_UNROLL_FOR_TEAM
#define INFOGEO_KEEP_LOOP
#endif

namespace infogeo {

template <class Real>
constexpr Real epsilon_of = std::numeric_limits<Real>::epsilon();
template <class Real>
constexpr Real not_a_number = std::numeric_limits<Real>::quiet_NaN();

/// A tridiagonal eigensolver errs by rounding of the largest eigenvalue. That loses at most this factor
/// against Jacobi's method (Demmel and Veselic, 1992) if the diagonal spans no more; a matrix that spans more
/// is graded.
constexpr int graded_span = 128;
/// A symmetric matrix whose diagonal spans more has an exponential whose channels' units span over 128.
constexpr float graded_logarithm_span = 9.7F;
/// The eigenvalues of W B W^T are trusted up to this condition. Beyond, they are taken from W L_B.
/// A distance is less sensitive to the least of them than a matrix is.
constexpr int trusted_pair_condition(bool with_vectors) { return with_vectors ? 2000 : 10000; }
/// Within this squared Frobenius distance of I, the eigenvalues of A - I are computed instead.
constexpr float near_identity = 0.25F;
/// For Jacobi's sweeps, and for the QL steps of one eigenvalue. Convergence takes a fifth of it.
constexpr int most_iterations = 60;

/// With H the matrix scaled to a unit diagonal, it counts as singular once trace(H^-1) times this reaches 1:
/// rounding its entries could then have moved its smallest eigenvalue from 0.
template <class Real>
INFOGEO_HOST_DEVICE Real rank_tolerance(int n, Real epsilon) {
  return 4 * std::sqrt(static_cast<Real>(n)) * epsilon;
}

template <class Real>
INFOGEO_HOST_DEVICE Real orthogonality_tolerance(int n) {
  return 2 * std::sqrt(static_cast<Real>(n)) * epsilon_of<Real>;
}

/// Jacobi's method rotates x and y until x . y is within that tolerance of this: the sum of its terms' sizes,
/// and not the usual |x| |y|, which would leave the small entries of a graded matrix's eigenvectors wrong.
/// The floors end it where the terms tend to 0.
template <class Real>
INFOGEO_HOST_DEVICE Real orthogonality_scale(Real terms, Real xx, Real yy) {
  return terms + epsilon_of<Real> * epsilon_of<Real> * std::fmin(xx, yy) +
         4 * std::numeric_limits<Real>::min() * (1 + std::fmax(xx, yy));
}

/// The power of two at or below a magnitude, by which scaling is exact. It and its reciprocal are finite.
template <class Real>
INFOGEO_HOST_DEVICE Real binade(Real magnitude) {
  using Bits = std::conditional_t<sizeof(Real) == 4, std::uint32_t, std::uint64_t>;
  constexpr auto exponent_bits = std::bit_cast<Bits>(std::numeric_limits<Real>::infinity());
  const Real normal = std::fmax(magnitude, std::numeric_limits<Real>::min());
  return std::bit_cast<Real>(std::bit_cast<Bits>(normal) & exponent_bits);
}

/// f(offset + x), without rounding the sum where that would show.
template <class Real>
INFOGEO_HOST_DEVICE Real evaluate(SpectralFunction function, Real offset, Real x) {
  const Real sum = offset + x;
  switch (function.kind) {
    case SpectralFunction::exp:
      return std::exp(sum);
    case SpectralFunction::log:
      return offset == 1 ? std::log1p(x) : std::log(sum);
    case SpectralFunction::sqrt:
      return std::sqrt(sum);
    case SpectralFunction::inverse_sqrt:
      return 1 / std::sqrt(sum);
    case SpectralFunction::power:
      return std::pow(sum, static_cast<Real>(function.exponent));
    default:
      return sum;
  }
}

/// False for NaN too. The margin keeps a matrix with such eigenvalues finite.
template <class Real>
INFOGEO_HOST_DEVICE bool in_range(Real value) {
  return std::abs(value) <= std::numeric_limits<Real>::max() / 2;
}

template <class T>
struct Square {
  T* data;
  int stride;

  constexpr T& operator()(int i, int j) const { return data[i * stride + j]; }
};

/// What a team of one needs.
struct Alone {
  static constexpr int rank = 0;
  static constexpr int size = 1;

  static constexpr void sync() {}
  static constexpr bool any(bool vote) { return vote; }
  static constexpr auto sum(auto value) { return value; }
  static constexpr auto max(auto value) { return value; }
};

struct OneThread : Alone {
  static constexpr int unrolled = 1;

  constexpr explicit OneThread(int order) : n(order) {}
  int n;
};

/// Calls `body(i, j)` for this thread's share of the entries. A thread has whole columns.
template <class Team, class Body>
INFOGEO_HOST_DEVICE void for_entries(const Team& team, const Body& body) {
  INFOGEO_UNROLL_FOR_TEAM
  for (int i = 0; i < team.n; ++i) {
    INFOGEO_UNROLL_FOR_TEAM
    for (int j = team.rank; j < team.n; j += team.size) body(i, j);
  }
}

template <class Team, class T>
INFOGEO_HOST_DEVICE auto largest_entry(const Team& team, Square<T> a) {
  std::remove_const_t<T> largest = 0;
  for_entries(team,
              [&](int i, int j) { largest = std::abs(a(i, j)) > largest ? std::abs(a(i, j)) : largest; });
  return team.max(largest);
}

/// Mirrored entries may differ by sqrt(epsilon) of their scale. That is sqrt(a_ii a_jj) in a matrix that
/// should be positive, and the largest entry in any other.
template <class Team, class T, class Real>
INFOGEO_HOST_DEVICE Status judge_symmetry(const Team& team, Square<T> a, Real epsilon, bool positive) {
  bool unbounded = false;
  bool uneven = false;
  for_entries(team, [&](int i, int j) {
    unbounded |= !(std::abs(a(i, j)) <= std::numeric_limits<Real>::max());
    uneven |= a(i, j) != a(j, i);
  });
  if (team.any(unbounded)) return Status::not_finite;
  if (!team.any(uneven)) return Status::fine;

  const Real largest = largest_entry(team, a);
  const Real tolerance = std::sqrt(epsilon);
  bool asymmetric = false;
  for_entries(team, [&](int i, int j) {
    const Real gap = std::abs(a(i, j) - a(j, i));
    const Real lesser = std::fmin(a(i, i), a(j, j));
    if (!positive || lesser <= 0) {
      asymmetric |= gap > tolerance * largest;
    } else if (gap > tolerance * lesser) {
      asymmetric |= gap > tolerance * std::sqrt(a(i, i)) * std::sqrt(a(j, j));
    }
  });
  return team.any(asymmetric) ? Status::asymmetric : Status::fine;
}

/// Copies a user's matrix to `a` and makes it symmetric; or the identity, if it is refused.
template <class Team, class Real>
INFOGEO_HOST_DEVICE Status load_symmetric(const Team& team, const Real* from, Square<Real> a, Real epsilon,
                                          bool positive) {
  for_entries(team, [&](int i, int j) { a(i, j) = from[i * team.n + j]; });
  team.sync();
  const Status status = judge_symmetry(team, a, epsilon, positive);
  team.sync();
  for_entries(team, [&](int i, int j) {
    if (i > j) return;
    const Real mean = a(i, j) + (a(j, i) - a(i, j)) / 2;
    a(i, j) = a(j, i) = status == Status::fine ? mean : static_cast<Real>(i == j);
  });
  team.sync();
  return status;
}

/// What to take off the diagonal before an eigensolver runs, since its error is a share of what is left.
template <class Team, class Real>
INFOGEO_HOST_DEVICE Real choose_offset(const Team& team, Square<Real> a, bool positive) {
  Real total = 0;
  for_entries(team, [&](int i, int j) {
    const Real from_identity = a(i, j) - static_cast<Real>(i == j);
    if (positive) total += from_identity * from_identity;
    if (!positive && i == j) total += a(i, i) * (Real(1) / team.n);
  });
  total = team.sum(total);
  return positive ? static_cast<Real>(total < near_identity) : total;
}

/// Makes `a` (a - offset I) / unit, with entries below 2, and returns the unit.
template <class Team, class Real>
INFOGEO_HOST_DEVICE Real normalise(const Team& team, Square<Real> a, Real offset) {
  for_entries(team, [&](int i, int j) {
    if (i == j) a(i, i) -= offset;
  });
  const Real unit = binade(largest_entry(team, a));
  const Real inverse = 1 / unit;
  for_entries(team, [&](int i, int j) { a(i, j) *= inverse; });
  team.sync();
  return unit;
}

/// A symmetric matrix's eigenvalues are `of(s)`, for the singular values s of (matrix / unit + lift I)^(1/2).
template <class Real>
struct Lifted {
  Real unit = 1;
  Real lift = 0;

  INFOGEO_HOST_DEVICE Real of(Real singular_value) const {
    return (singular_value * singular_value - lift) * unit;
  }
};

/// Makes `a` less `offset` positive definite, with a condition of at most 17.
template <class Team, class Real>
INFOGEO_HOST_DEVICE Lifted<Real> make_positive(const Team& team, Square<Real> a, Real offset) {
  const Real unit = normalise(team, a, offset);
  Real squares = 0;
  Real widest = 0;  // each bounds the eigenvalues
  INFOGEO_UNROLL_FOR_TEAM
  for (int j = team.rank; j < team.n; j += team.size) {
    Real width = 0;
    INFOGEO_UNROLL_FOR_TEAM
    for (int i = 0; i < team.n; ++i) {
      squares += a(i, j) * a(i, j);
      width += std::abs(a(i, j));
    }
    widest = std::fmax(widest, width);
  }
  const Real lift =
      std::fmax(Real(1.125) * std::fmin(std::sqrt(team.sum(squares)), team.max(widest)), Real(1));
  for_entries(team, [&](int i, int j) {
    if (i == j) a(j, j) += lift;
  });
  team.sync();
  return {unit, lift};
}

template <class Real>
struct Diagonal {
  Real least;
  Real most;
  Real trace;

  INFOGEO_HOST_DEVICE static Diagonal of(const Real* a, int n) {
    Diagonal found{a[0], a[0], 0};
    for (int i = 0; i < n; ++i) {
      const Real entry = a[i * n + i];
      found = {std::fmin(found.least, entry), std::fmax(found.most, entry), found.trace + entry};
    }
    return found;
  }

  constexpr bool is_graded() const { return !(most <= graded_span * least); }
  constexpr bool has_graded_exponential(SpectralFunction function) const {
    return function.kind == SpectralFunction::exp && most - least > graded_logarithm_span;
  }
  /// Whether a tridiagonal solver's result stands. If so, the rank test would pass too.
  INFOGEO_HOST_DEVICE bool trusts(Real least_eigenvalue, int n, Real epsilon) const {
    return !is_graded() && least_eigenvalue > n * rank_tolerance(n, epsilon) * most;
  }
};

/// Whether the eigenvalues of W (gain B - A) W^T, from `least` to `most`, stand.
template <class Real>
constexpr bool trusts_pair(Real least, Real most, bool with_vectors) {
  return (1 + least) * trusted_pair_condition(with_vectors) > 1 + (most > 0 ? most : 0);
}

/// The power of two that brings B's trace nearest to A's, so that W (gain B - A) W^T does not swamp B.
template <class Real>
INFOGEO_HOST_DEVICE Real pair_gain(const Real* a, const Real* b, int n) {
  return binade(Diagonal<Real>::of(a, n).trace / Diagonal<Real>::of(b, n).trace * Real(M_SQRT2));
}

}  // namespace infogeo
