#pragma once

// Reductions in a fixed order. Every thread gets the result, with the same bits.

#include "kernels/cuda/launch.cuh"

namespace infogeo::cuda {

/// Over aligned groups of `width` lanes, a power of two.
__device__ inline float warp_sum(float value, int width = warp_lanes) {
  for (int offset = width / 2; offset > 0; offset /= 2) value += __shfl_xor_sync(all_lanes, value, offset);
  return value;
}

__device__ inline float warp_max(float value) {
  for (int offset = warp_lanes / 2; offset > 0; offset /= 2) {
    value = fmaxf(value, __shfl_xor_sync(all_lanes, value, offset));
  }
  return value;
}

/// Each lane's sum with those before it.
template <class T>
__device__ T warp_running_sum(T value, int lane) {
  for (int gap = 1; gap < warp_lanes; gap *= 2) {
    const T earlier = __shfl_up_sync(all_lanes, value, gap);
    if (lane >= gap) value += earlier;
  }
  return value;
}

/// Sums `count` values over the warp in about `count` shuffles rather than 5 `count`: each round trades half
/// of the values. Lane l gets the sum of value l * count / 32.
template <int count, int offset = warp_lanes / 2>
__device__ __forceinline__ float warp_sum_each(const float (&values)[count], int lane) {
  if constexpr (count == 1) {
    return warp_sum(values[0], 2 * offset);
  } else {
    const bool upper = (lane & offset) != 0;
    float kept[count / 2];
#pragma unroll
    for (int i = 0; i < count / 2; ++i) {
      const float low = values[i];
      const float high = values[i + count / 2];
      kept[i] = (upper ? high : low) + __shfl_xor_sync(all_lanes, upper ? low : high, offset);
    }
    return warp_sum_each<count / 2, offset / 2>(kept, lane);
  }
}

struct SumAndMax {
  float sum;
  float max;
};

/// Over a block of `warps` warps. Also a barrier.
template <int warps>
__device__ SumAndMax block_sum_and_max(SumAndMax mine) {
  __shared__ SumAndMax of_warp[warps];
  const SumAndMax reduced{warp_sum(mine.sum), warp_max(mine.max)};
  if (threadIdx.x % warp_lanes == 0) of_warp[threadIdx.x / warp_lanes] = reduced;
  __syncthreads();
  SumAndMax all = of_warp[0];
  for (int warp = 1; warp < warps; ++warp)
    all = {all.sum + of_warp[warp].sum, fmaxf(all.max, of_warp[warp].max)};
  __syncthreads();
  return all;
}

}  // namespace infogeo::cuda
