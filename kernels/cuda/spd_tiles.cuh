#pragma once

// The kernels that go before and after the libraries' calls in spd_library.cu. A block has an item of a Tile.

#include "kernels/cuda/spd_items.cuh"

namespace infogeo::cuda {

/// Scratch for `size` items, of which `used` are real: the call's items from `first` on.
template <class Real>
struct Tile {
  int n;
  int size;
  int used;
  Index first;
  Rows<Real> u;  // the eigenproblem, then its vectors
  Rows<Real> w;
  Rows<Real> t;
  Rows<Real> values;
  Real* offsets;  // or a pair's gain
  Real* units;
  int* info;

  __device__ Square<Real> mine(Rows<Real> matrices) const { return {matrices[blockIdx.x], n}; }
  __device__ Workspace<Real> workspace() const { return {mine(t), mine(w), values[blockIdx.x]}; }
  __device__ Index item() const { return first + blockIdx.x; }
};

/// Scales the block's eigenproblem, and keeps from cuSOLVER what is not finite. Its values then become NaN.
template <class Real>
__device__ void pose(const BlockTeam& team, const Tile<Real>& tile, Real offset) {
  const Square<Real> u = tile.mine(tile.u);
  const Real unit = normalise(team, u, offset);
  bool unbounded = false;
  for_entries(team, [&](int i, int j) { unbounded |= !in_range(u(i, j)); });
  unbounded = team.any(unbounded);
  if (unbounded) for_entries(team, [&](int i, int j) { u(i, j) = 0; });
  if (team.rank == 0) tile.units[blockIdx.x] = unbounded ? not_a_number<Real> : unit;
}

/// Stores what is asked but the matrix, and leaves diag(values) U in w for that.
template <class Real>
__device__ void hand_over(const BlockTeam& team, const Tile<Real>& tile, bool redone,
                          const Spectrum<Real>& out) {
  const Square<Real> u = tile.mine(tile.u);
  const Real* values = tile.values[blockIdx.x];
  for_entries(team, [&](int k, int j) {
    if (redone) u(k, j) = tile.mine(tile.t)(j, k);
    tile.mine(tile.w)(k, j) = values[k] * u(k, j);
    if (out.vectors) out.vectors[tile.item()][k * team.n + j] = u(k, j);
  });
  if (out.values) for_share(team, [&](int k) { out.values[tile.item()][k] = values[k]; });
}

template <class Real>
__global__ void __launch_bounds__(BlockTeam::most_threads, 1)
    pose_matrices(Tile<Real> tile, SymmetricInput<Real> input, bool positive) {
  const BlockTeam team = BlockTeam::of(tile.n);
  const Square<Real> u = tile.mine(tile.u);
  const Status status = load_symmetric(team, input.matrices[tile.item()], u, input.epsilon, positive);
  const Real offset = choose_offset(team, u, positive);
  pose(team, tile, offset);
  if (team.rank != 0) return;
  input.statuses[tile.item()] = status;
  tile.offsets[blockIdx.x] = offset;
}

template <class Real>
__global__ void __launch_bounds__(BlockTeam::most_threads, 1)
    finish_functions(Tile<Real> tile, SymmetricInput<Real> input, SpectralFunction function,
                     Spectrum<Real> out) {
  const BlockTeam team = BlockTeam::of(tile.n);
  const Real* matrix = input.matrices[tile.item()];
  const Real offset = tile.offsets[blockIdx.x];
  const Real unit = tile.units[blockIdx.x];
  Real* values = tile.values[blockIdx.x];
  Status status = input.statuses[tile.item()];
  const auto diagonal = Diagonal<Real>::of(matrix, team.n);
  const bool doubtful = function.needs_positive()
                            ? !diagonal.trusts(offset + values[0] * unit, team.n, input.epsilon)
                            : diagonal.has_graded_exponential(function);
  const bool redone = status == Status::fine && (tile.info[blockIdx.x] != 0 || doubtful);
  team.sync();
  if (redone) {
    status = decompose_item(team, matrix, input.epsilon, function, tile.workspace());
  } else {
    for_share(team, [&](int k) { values[k] *= unit; });
    status = evaluate_all(team, function, offset, values, status);
  }
  if (team.rank == 0) input.statuses[tile.item()] = status;
  hand_over(team, tile, redone, out);
}

/// u = gain B - A and w = W_A.
template <class Real>
__global__ void __launch_bounds__(BlockTeam::most_threads, 1)
    gather_pairs(Tile<Real> tile, Pairs<Real> pairs) {
  const BlockTeam team = BlockTeam::of(tile.n);
  const Real* a = pairs.first(tile.item());
  const Real* b = pairs.second(tile.item());
  const Real gain = pair_gain(a, b, team.n);
  for_entries(team, [&](int i, int j) {
    tile.mine(tile.u)(i, j) = gain * b[i * team.n + j] - a[i * team.n + j];
    tile.mine(tile.w)(i, j) = part_of(team, a, Factored::whitener)(i, j);
  });
  if (team.rank == 0) tile.offsets[blockIdx.x] = gain;
}

template <class Real>
__global__ void __launch_bounds__(BlockTeam::most_threads, 1) pose_pairs(Tile<Real> tile) {
  pose(BlockTeam::of(tile.n), tile, Real(0));
}

template <class Real>
__global__ void __launch_bounds__(BlockTeam::most_threads, 1)
    finish_pairs(Tile<Real> tile, Pairs<Real> pairs, Spectrum<Real> out, Real* distances) {
  const BlockTeam team = BlockTeam::of(tile.n);
  const Real unit = tile.units[blockIdx.x];
  Real* values = tile.values[blockIdx.x];
  const bool redone = tile.info[blockIdx.x] != 0 ||
                      !trusts_pair(values[0] * unit, values[team.n - 1] * unit, out.matrix || out.vectors);
  team.sync();
  if (redone) {
    relate_item(team, pairs.first(tile.item()), pairs.second(tile.item()), tile.workspace());
  } else {
    for_share(team,
              [&](int k) { values[k] = std::log1p(values[k] * unit) - std::log(tile.offsets[blockIdx.x]); });
    team.sync();
  }
  store_norm(team, values, distances, tile.item());
  if (out.matrix || out.vectors || out.values) hand_over(team, tile, redone, out);
}

template <class Real>
__global__ void __launch_bounds__(BlockTeam::most_threads, 1)
    factor_in_blocks(Tile<Real> tile, SymmetricInput<Real> input, Rows<Real> factored) {
  const BlockTeam team = BlockTeam::of(tile.n);
  const Status status =
      factor_item(team, input.matrices[tile.item()], input.epsilon, tile.workspace(), factored[tile.item()]);
  if (team.rank == 0) input.statuses[tile.item()] = status;
}

template <class Real>
__global__ void __launch_bounds__(BlockTeam::most_threads, 1)
    align_in_blocks(Tile<Real> tile, Pairs<Real> pairs, Rows<Real> rotations, Real* distances) {
  align_item(BlockTeam::of(tile.n), pairs, tile.item(), tile.workspace(), rotations, distances);
}

}  // namespace infogeo::cuda
