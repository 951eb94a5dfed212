#pragma once

// What SpdKernels does to one item, for a Team. Every eigenproblem is posed as the singular values of a
// Cholesky factor, so the teams of a warp meet in one Jacobi loop whatever their matrices are like.

#include "kernels/cuda/jacobi.cuh"

namespace infogeo::cuda {

/// A team's scratch. Results are an eigenvector in each column of `g`, and `values`.
template <class Real>
struct Workspace {
  Square<Real> g;
  Square<Real> spare;  // for pairs only
  Real* values;
};

/// Replaces each x of `values` by f(offset + x), or all by NaN, and returns the item's final status.
template <class Team, class Real>
__device__ __forceinline__ Status evaluate_all(const Team& team, SpectralFunction function, Real offset,
                                               Real* values, Status status) {
  bool unbounded = false;
  for_share(team, [&](int k) {
    values[k] = evaluate(function, offset, values[k]);
    unbounded |= !in_range(values[k]);
  });
  if (team.any(unbounded) && status == Status::fine) status = Status::out_of_range;
  if (status != Status::fine) for_share(team, [&](int k) { values[k] = not_a_number<Real>; });
  team.sync();
  return status;
}

template <class Team, class Real>
__device__ __forceinline__ Status decompose_item(const Team& team, const Real* matrix, Real epsilon,
                                                 SpectralFunction function, const Workspace<Real>& work) {
  const bool positive = function.needs_positive();
  Status status = load_symmetric(team, matrix, work.g, epsilon, positive);
  const Real offset = choose_offset(team, work.g, positive);
  team.sync();
  const Lifted<Real> lifted = positive && offset == 0 ? Lifted<Real>{} : make_positive(team, work.g, offset);
  const bool passed = cholesky(team, work.g, work.values, positive ? epsilon : 0);
  if (!passed) status = positive ? Status::not_positive : Status::out_of_range;
  keep_lower(team, work.g, work.values, passed);
  orthogonalise(team, work.g, {}, work.values);
  for_share(team, [&](int k) { work.values[k] = lifted.of(work.values[k]); });
  return evaluate_all(team, function, offset, work.values, status);
}

template <class Team, class Real>
__device__ __forceinline__ Status factor_item(const Team& team, const Real* matrix, Real epsilon,
                                              const Workspace<Real>& work, Real* record) {
  const int n = team.n;
  const Square<Real> g = work.g;
  const auto part = [&](Factored::Part which) { return Square<Real>{record + which * n * n, n}; };
  const Status status = load_symmetric(team, matrix, g, epsilon, true);
  for_entries(team, [&](int i, int j) { part(Factored::matrix)(i, j) = g(i, j); });
  team.sync();
  const bool passed = cholesky(team, g, work.values, epsilon);
  for_entries(team, [&](int i, int j) {
    const Real inverse = i == j ? work.values[j] : g(j, i);
    part(Factored::whitener)(i, j) = passed && j <= i ? inverse : static_cast<Real>(i == j);
    if (!passed) part(Factored::matrix)(i, j) = static_cast<Real>(i == j);
  });
  team.sync();
  keep_lower(team, g, work.values, passed);
  for_entries(team, [&](int i, int j) { part(Factored::lower)(i, j) = g(i, j); });
  return passed ? status : Status::not_positive;
}

template <class Team, class Real>
__device__ __forceinline__ Square<const Real> part_of(const Team& team, const Real* record,
                                                      Factored::Part part) {
  return {record + part * team.n * team.n, team.n};
}

/// log(W_A B W_A^T), from W_A L_B; or if that is near the identity, from W_A (B - A) W_A^T.
template <class Team, class Real>
__device__ __forceinline__ void relate_item(const Team& team, const Real* first, const Real* second,
                                            const Workspace<Real>& work) {
  const Square<const Real> w = part_of(team, first, Factored::whitener);
  const Square<const Real> lower = part_of(team, second, Factored::lower);
  const Square<Real> g = work.g;
  for_entries(team, [&](int i, int j) {
    g(i, j) = sum_over(j, i + 1, [&](int k) { return w(i, k) * lower(k, j); });
  });
  Real gaps = 0;
  for_entries(team, [&](int i, int j) { gaps += (g(i, j) - (i == j)) * (g(i, j) - (i == j)); });
  const bool close = team.sum(gaps) < near_identity / 8;
  Lifted<Real> lifted;
  if (close) {
    const Square<const Real> a = part_of(team, first, Factored::matrix);
    const Square<const Real> b = part_of(team, second, Factored::matrix);
    for_entries(team, [&](int i, int j) {
      work.spare(i, j) = sum_over(0, i + 1, [&](int k) { return w(i, k) * (b(k, j) - a(k, j)); });
    });
    team.sync();
    for_entries(team, [&](int i, int j) {
      if (j <= i) g(i, j) = g(j, i) = sum_over(0, j + 1, [&](int k) { return work.spare(i, k) * w(j, k); });
    });
    team.sync();
    lifted = make_positive(team, g, Real(0));
    keep_lower(team, g, work.values, cholesky(team, g, work.values, Real(0)));
  }
  orthogonalise(team, g, {}, work.values);
  for_share(team, [&](int k) {
    work.values[k] = close ? std::log1p(lifted.of(work.values[k])) : 2 * std::log(work.values[k]);
  });
  team.sync();
}

/// With Y X^T = U S V^T, the rotation is V U^T and the distance |V^T X - U^T Y|, which does not cancel.
template <class Team, class Real>
__device__ __forceinline__ void align_item(const Team& team, const Pairs<Real>& pairs, Index pair,
                                           const Workspace<Real>& work, Rows<Real> rotations,
                                           Real* distances) {
  const int n = team.n;
  const Square<const Real> x{pairs.first(pair), n};
  const Square<const Real> y{pairs.second(pair), n};
  const Square<Real> u = work.g;
  const Square<Real> v = work.spare;
  for_entries(team, [&](int i, int j) {
    u(i, j) = sum_over(0, n, [&](int k) { return y(i, k) * x(j, k); });
    v(i, j) = static_cast<Real>(i == j);
  });
  orthogonalise(team, u, v, work.values);
  const Real poison = sum_over(0, n, [&](int k) { return work.values[k] > 0 ? 0 : not_a_number<Real>; });
  Real squares = work.values[0] * 0;
  for_entries(team, [&](int i, int j) {
    if (rotations)
      rotations[pair][i * n + j] = poison + sum_over(0, n, [&](int k) { return v(i, k) * u(j, k); });
    if (distances == nullptr) return;
    const Real gap = sum_over(0, n, [&](int k) { return v(k, i) * x(k, j); }) -
                     sum_over(0, n, [&](int k) { return u(k, i) * y(k, j); });
    squares += gap * gap;
  });
  squares = team.sum(squares);
  if (distances != nullptr && team.rank == 0) distances[pair] = std::sqrt(squares);
}

template <class Team, class Real>
__device__ __forceinline__ void store_spectrum(const Team& team, const Workspace<Real>& work,
                                               const Spectrum<Real>& out, Index item) {
  const int n = team.n;
  if (out.values) for_share(team, [&](int k) { out.values[item][k] = work.values[k]; });
  if (out.vectors) for_entries(team, [&](int k, int j) { out.vectors[item][k * n + j] = work.g(j, k); });
  if (!out.matrix) return;
  // Mirrored entries are computed alike, not copied, so that the writes coalesce.
  for_entries(team, [&](int i, int j) {
    out.matrix[item][i * n + j] =
        sum_over(0, n, [&](int k) { return work.g(i, k) * work.g(j, k) * work.values[k]; });
  });
}

template <class Team, class Real>
__device__ __forceinline__ void store_norm(const Team& team, const Real* values, Real* norms, Index item) {
  if (norms != nullptr && team.rank == 0)
    norms[item] = std::sqrt(sum_over(0, team.n, [&](int k) { return values[k] * values[k]; }));
}

}  // namespace infogeo::cuda
