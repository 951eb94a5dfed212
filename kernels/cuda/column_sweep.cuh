#pragma once

// The E-step's sweep once few topics are live. Their weights are gathered into columns, one for each topic,
// with lanes across words. A sweep reads each column twice by 16-byte loads: 8 bytes and 4 flops for each
// word and live topic. The columns close ranks as topics drop out, so those that had no room in shared memory
// move into it.

#include "kernels/cuda/live_fit.cuh"

namespace infogeo::cuda {

/// A thread has `depth` loads in flight. With `overflows`, the columns after `near_columns` are in `far`.
template <int warps, int depth, bool overflows>
struct Columns {
  using Fit = LiveFit<warps>;

  float4* ratios;  // in shared memory, for the entries of one `sweep`
  float4* near;    // in shared memory
  int stride;      // `column_quads` of their entries
  float4* far = nullptr;
  int near_columns = 0;

  __device__ __forceinline__ float4* column(int a) const {
    return overflows && a >= near_columns ? far + (a - near_columns) * stride : near + a * stride;
  }

  /// Fills the columns with `count` entries from `first` on. Reads up to a sector of 32 bytes for a weight.
  __device__ __forceinline__ void gather(const Fit& fit, int first, int count) const {
    const int quads = (count + 3) / 4;
    for (CellWalk<Fit::threads> at(fit.progress.live); at.quad() < quads;) {
      CellWalk<Fit::threads> behind = at;
      float4 weights[4];
#pragma unroll
      for (float4& quad : weights) {
        quad = fit.weights_in_table(at.place(), first + 4 * min(at.quad(), quads - 1));
        at.advance();
      }
#pragma unroll
      for (const float4& quad : weights) {
        if (behind.quad() < quads) column(behind.place())[behind.quad()] = quad;
        behind.advance();
      }
    }
    __syncthreads();
  }

  /// Over `count` entries from `first` on, which the columns hold from their quad `offset` on. With
  /// `closes_ranks`, each column is still where its topic was before the last `update_theta`.
  __device__ __forceinline__ void sweep(const Fit& fit, int first, int count, int offset,
                                        bool closes_ranks) const {
    update_ratios(fit, first, count, offset, closes_ranks);
    __syncthreads();
    add_gains(fit, (count + 3) / 4, offset);
    __syncthreads();
  }

 private:
  /// How many lanes each of `items` can have: a power of two up to a warp.
  __device__ static int lanes_for_each(int items) {
    return min(warp_lanes, max(1, Fit::threads >> (32 - __clz(max(items, 1) - 1))));
  }

  /// A group of lanes takes a quad of entries. No other warp touches that quad, and a column only moves down.
  __device__ __forceinline__ void update_ratios(const Fit& fit, int first, int count, int offset,
                                                bool closes_ranks) const {
    const int quads = (count + 3) / 4;
    const int width = lanes_for_each(quads);
    const int member = Fit::thread() % width;
    const int groups_before = Fit::thread() % warp_lanes / width;
    for (int quad = Fit::thread() / width; quad - groups_before < quads; quad += Fit::threads / width) {
      const int live = quad < quads ? fit.progress.live : 0;
      float norms[4] = {};
      for (int start = member; start - member < fit.progress.live; start += depth * width) {
        float4 weights[depth] = {};
        float thetas[depth] = {};
#pragma unroll
        for (int j = 0; j < depth; ++j) {
          if (const int a = start + j * width; a < live) {
            const LiveTopic topic = fit.topics[a];
            thetas[j] = topic.theta;
            weights[j] = column(closes_ranks ? topic.former_place : a)[offset + quad];
          }
        }
        if (closes_ranks) {
          __syncwarp();
#pragma unroll
          for (int j = 0; j < depth; ++j) {
            if (const int a = start + j * width; a < live) column(a)[offset + quad] = weights[j];
          }
        }
#pragma unroll
        for (int j = 0; j < depth; ++j) {
          norms[0] = fmaf(thetas[j], weights[j].x, norms[0]);
          norms[1] = fmaf(thetas[j], weights[j].y, norms[1]);
          norms[2] = fmaf(thetas[j], weights[j].z, norms[2]);
          norms[3] = fmaf(thetas[j], weights[j].w, norms[3]);
        }
      }
#pragma unroll
      for (float& norm : norms) norm = warp_sum(norm, width);
      if (member != 0 || quad >= quads) continue;
      EntryState* states = fit.states + first + 4 * quad;
      float four[4];
#pragma unroll
      for (int j = 0; j < 4; ++j) four[j] = 4 * quad + j < count ? fast_divide(states[j].count, norms[j]) : 0;
#pragma unroll
      for (int j = 0; j < 4; ++j) {
        if (4 * quad + j < count) states[j].ratio = four[j];
      }
      ratios[quad] = {four[0], four[1], four[2], four[3]};
    }
  }

  /// A group of lanes takes a topic. In global memory it has enough of them to read whole sectors.
  __device__ __forceinline__ void add_gains(const Fit& fit, int quads, int offset) const {
    const int live = fit.progress.live;
    const int width = max(lanes_for_each(live), overflows ? 4 : 1);
    const int member = Fit::thread() % width;
    const int groups_before = Fit::thread() % warp_lanes / width;
    for (int a = Fit::thread() / width; a - groups_before < live; a += Fit::threads / width) {
      float4 sums{};
      if (a < live) {
        const float4* weights = column(a) + offset;
#pragma unroll(depth)
        for (int quad = member; quad < quads; quad += width) {
          const float4 weight = weights[quad];
          const float4 ratio = ratios[quad];
          sums = {fmaf(ratio.x, weight.x, sums.x), fmaf(ratio.y, weight.y, sums.y),
                  fmaf(ratio.z, weight.z, sums.z), fmaf(ratio.w, weight.w, sums.w)};
        }
      }
      const float gain = warp_sum((sums.x + sums.y) + (sums.z + sums.w), width);
      if (a < live && member == 0) fit.topics[a].gain += gain;
    }
  }
};

}  // namespace infogeo::cuda
