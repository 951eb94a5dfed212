#pragma once

// The Teams of spd_rules.hpp on a GPU: a thread, part of a warp, or a block.

#include "kernels/cuda/launch.cuh"
#include "kernels/matrices/spd_rules.hpp"

namespace infogeo::cuda {

template <int order>
struct ThreadTeam : Alone {
  static constexpr int n = order;
  static constexpr int unrolled = order;
};

/// `size` neighbouring lanes, a power of two. The teams of a warp may diverge.
struct LaneTeam {
  static constexpr int unrolled = 1;

  int n;
  int size;
  int rank;
  unsigned mask;

  __device__ static LaneTeam of(int n, int size) {
    const int lane = static_cast<int>(threadIdx.x) % warp_lanes;
    return {n, size, lane & (size - 1), (all_lanes >> (warp_lanes - size)) << (lane & -size)};
  }

  __device__ void sync() const { __syncwarp(mask); }
  __device__ bool any(bool vote) const { return __any_sync(mask, vote) != 0; }
  template <class Real>
  __device__ Real sum(Real value) const {
    for (int offset = size / 2; offset > 0; offset /= 2) value += __shfl_xor_sync(mask, value, offset);
    return value;
  }
  template <class Real>
  __device__ Real max(Real value) const {
    for (int offset = size / 2; offset > 0; offset /= 2)
      value = std::fmax(value, __shfl_xor_sync(mask, value, offset));
    return value;
  }
};

/// Whole warps.
struct BlockTeam {
  static constexpr int most_threads = 256;
  static constexpr int unrolled = 1;

  int n;
  int size;
  int rank;

  __device__ static BlockTeam of(int n) {
    return {n, static_cast<int>(blockDim.x), static_cast<int>(threadIdx.x)};
  }

  // NOLINTBEGIN(readability-convert-member-functions-to-static): every Team is used alike
  __device__ void sync() const { __syncthreads(); }
  __device__ bool any(bool vote) const { return __syncthreads_or(vote) != 0; }
  // NOLINTEND(readability-convert-member-functions-to-static)
  template <class Real>
  __device__ Real sum(Real value) const {
    return across_warps(LaneTeam::of(n, warp_lanes).sum(value), [](Real a, Real b) { return a + b; });
  }
  template <class Real>
  __device__ Real max(Real value) const {
    return across_warps(LaneTeam::of(n, warp_lanes).max(value),
                        [](Real a, Real b) { return std::fmax(a, b); });
  }

  template <class Real, class Merge>
  __device__ Real across_warps(Real value, const Merge& merge) const {
    __shared__ Real of_warp[most_threads / warp_lanes];
    if (rank % warp_lanes == 0) of_warp[rank / warp_lanes] = value;
    sync();
    value = of_warp[0];
    for (int warp = 1; warp < size / warp_lanes; ++warp) value = merge(value, of_warp[warp]);
    sync();
    return value;
  }
};

/// Calls `body(j)` for this thread's share of 0 to n.
template <class Team, class Body>
__device__ __forceinline__ void for_share(const Team& team, const Body& body) {
  INFOGEO_UNROLL_FOR_TEAM
  for (int j = team.rank; j < team.n; j += team.size) body(j);
}

/// The sum of term(k) for k from `first` up to `last`.
template <class Term>
__device__ __forceinline__ auto sum_over(int first, int last, const Term& term) {
  decltype(term(0)) sum = 0;
  INFOGEO_UNROLL
  for (int k = first; k < last; ++k) sum += term(k);
  return sum;
}

}  // namespace infogeo::cuda
