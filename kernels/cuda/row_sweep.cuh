#pragma once

// The E-step's sweep while many topics are live. A team of 8 to 256 lanes holds a word's row of weights in
// registers, 32 floats a lane from eight 16-byte loads. It sums the row's norm, and adds ratio * row to its
// gains before it lets go of the row: 4 bytes and 4 flops for each word and topic. A quad of dropped topics
// is not loaded. A block holds 8,192 topics at once, and reads any further ones twice.

#include "kernels/cuda/fit.cuh"
#include "kernels/cuda/reduce.cuh"

namespace infogeo::cuda {

class RowSweep {
 public:
  static constexpr int warps = 8;
  static constexpr int threads = warps * warp_lanes;
  static constexpr int lane_quads = 8;
  static constexpr int most_entries = 1024;

  struct alignas(16) Entry {
    std::int64_t row_start;  // in bytes
    float count;
    float value;  // the norm as far as it has been summed, and then the ratio
  };
  /// `thetas` and `gains` are as long as a row of the table.
  struct Work {
    EntryState* states;  // which get their ratios
    const float* thetas;
    float* gains;
    int count;   // of entries, from 1 to `most_entries`
    int before;  // entries that `gains` holds already; with none, it is overwritten
  };
  struct Shared {
    Work work;  // here, because the loop over the rows needs nearly all registers
    Entry entries[most_entries];
    float4 gains[lane_quads][threads];
  };

  __device__ RowSweep(const View<float, 2>& table, Shared& shared) : table_(table), shared_(shared) {}

  __device__ __forceinline__ void run(const Work& work) const {
    const auto thread = static_cast<int>(threadIdx.x);
    if (thread == 0) shared_.work = work;
    const int count = work.count;
    // All teams take the same number of turns. The padding repeats the last row, with a count of 0.
    for (int i = thread; i < round_up(count, threads / group_lanes); i += threads) {
      const EntryState state = work.states[min(i, count - 1)];
      shared_.entries[i] = {state.row * table_.extents[1] * Index{sizeof(float)}, i < count ? state.count : 0,
                            0};
    }
    __syncthreads();
    const auto length = static_cast<int>(table_.extents[1]);
    if (length <= warp_lanes * lane_topics) {
      sweep<Pass::both, false>(0, length);
    } else {
      const int rest = max(length - block_topics, 0);
      for (int first = 0; first < rest; first += block_topics)
        sweep<Pass::norms, true>(first, min(block_topics, rest - first));
      sweep<Pass::both, true>(rest, length - rest);
      for (int first = 0; first < rest; first += block_topics)
        sweep<Pass::gains, true>(first, min(block_topics, rest - first));
    }
    for (int i = thread; i < shared_.work.count; i += threads) {
      // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): the count is at most `most_entries`
      shared_.work.states[i].ratio = shared_.entries[i].value;
    }
    __syncthreads();
  }

 private:
  static constexpr int lane_topics = 4 * lane_quads;
  static constexpr int block_topics = threads * lane_topics;
  /// Eight lanes take 256 topics, a cache line at a time, so the distance between loads is a constant.
  static constexpr int group_lanes = 8;
  static constexpr int group_topics = group_lanes * lane_topics;
  static constexpr int line_topics = 4 * group_lanes;

  enum class Pass { both, norms, gains };

  /// Hides where a value came from. Short of registers, the compiler would compute it again for every row.
  template <class T>
  __device__ __forceinline__ static T opaque(T value) {
    return __shfl_xor_sync(all_lanes, value, 0);
  }

  /// Sums a value over a team. Teams of several warps meet at one barrier, using two sets of places in turn.
  template <bool spans_warps>
  class TeamSum {
   public:
    __device__ explicit TeamSum(int lanes) : lanes_(lanes) {
      if constexpr (spans_warps) {
        __shared__ float4 places[2 * turn_quads];
        const auto thread = static_cast<int>(threadIdx.x);
        if (thread < 2 * turn_quads) places[thread] = {};
        __syncthreads();
        places_ = reinterpret_cast<char*>(places);
        team_ = opaque(thread / lanes * warps * int{sizeof(float)});
        mine_ = opaque(thread % lanes / warp_lanes * int{sizeof(float)});
      }
    }

    __device__ __forceinline__ float operator()(float value) {
#pragma unroll
      for (int offset = warp_lanes / 2; offset > 0; offset /= 2) {
        const float other = __shfl_xor_sync(all_lanes, value, offset);
        if (spans_warps || offset < group_lanes || offset < lanes_) value += other;
      }
      if constexpr (spans_warps) {
        char* parts = places_ + team_;
        if (threadIdx.x % warp_lanes == 0) *reinterpret_cast<float*>(parts + mine_) = value;
        __syncthreads();
        const float4 low = reinterpret_cast<const float4*>(parts)[0];
        const float4 high = reinterpret_cast<const float4*>(parts)[1];
        team_ ^= turn_quads * int{sizeof(float4)};
        value = ((low.x + low.y) + (low.z + low.w)) + ((high.x + high.y) + (high.z + high.w));
      }
      return value;
    }

   private:
    static constexpr int turn_quads = warps * warps / 4;  // each team has a place for every warp

    int lanes_;
    char* places_ = nullptr;
    int team_ = 0;  // both in bytes
    int mine_ = 0;
  };

  /// Over `width` topics from `first` on.
  template <Pass pass, bool spans_warps>
  __device__ __forceinline__ void sweep(int first, int width) const {
    int lanes = spans_warps ? warp_lanes : group_lanes;
    while (lanes * lane_topics < width) lanes *= 2;
    const auto thread = static_cast<int>(threadIdx.x);
    const int member = thread % lanes;
    const int teams = threads / lanes;
    const int start = member / group_lanes * group_topics + 4 * (member % group_lanes);

    float4 thetas[lane_quads] = {};
    unsigned wanted = 0;
#pragma unroll
    for (int q = 0; q < lane_quads; ++q) {
      if (start + q * line_topics < width)
        thetas[q] = *reinterpret_cast<const float4*>(shared_.work.thetas + first + start + q * line_topics);
      if (thetas[q].x + thetas[q].y + thetas[q].z + thetas[q].w > 0) wanted |= 1U << q;
    }

    wanted = opaque(wanted);
    TeamSum<spans_warps> team_sum(lanes);
    const auto* column = reinterpret_cast<const char*>(table_.data + first + start);
    float4 weights[lane_quads] = {};
    float4 gains[lane_quads] = {};
    Entry* mine = shared_.entries + thread / lanes;
#pragma unroll 1
    for (int left = shared_.work.count; left > 0; left -= teams, mine += teams) {
      // Read before the team's barrier, after which one of its lanes stores there.
      const float before = spans_warps ? mine->value : 0;
      const auto* quads = reinterpret_cast<const float4*>(column + mine->row_start);
#pragma unroll
      for (int q = 0; q < lane_quads; ++q) {
        if ((wanted & (1U << q)) != 0) weights[q] = __ldg(quads + q * group_lanes);
      }
      // The padding may hold a norm still, if the pass for both had fewer teams.
      float ratio = pass == Pass::gains && mine->count > 0 ? before : 0;
      if constexpr (pass != Pass::gains) {
        const float norm = team_sum(dot(thetas, weights)) + before;
        ratio = pass == Pass::norms ? norm : fast_divide(mine->count, norm);
        if (member == 0) mine->value = ratio;
      }
      if constexpr (pass != Pass::norms) {
#pragma unroll
        for (int q = 0; q < lane_quads; ++q) {
          gains[q] = {fmaf(ratio, weights[q].x, gains[q].x), fmaf(ratio, weights[q].y, gains[q].y),
                      fmaf(ratio, weights[q].z, gains[q].z), fmaf(ratio, weights[q].w, gains[q].w)};
        }
      }
    }
    if constexpr (pass != Pass::norms) store_gains(gains, lanes, first, width);
    __syncthreads();
  }

  __device__ __forceinline__ static float dot(const float4 (&a)[lane_quads], const float4 (&b)[lane_quads]) {
    float even = 0;
    float odd = 0;
#pragma unroll
    for (int q = 0; q < lane_quads; ++q) {
      even = fmaf(a[q].z, b[q].z, fmaf(a[q].x, b[q].x, even));
      odd = fmaf(a[q].w, b[q].w, fmaf(a[q].y, b[q].y, odd));
    }
    return even + odd;
  }

  /// Sums the teams' gains in the teams' order.
  __device__ __forceinline__ void store_gains(const float4 (&gains)[lane_quads], int lanes, int first,
                                              int width) const {
    const auto thread = static_cast<int>(threadIdx.x);
#pragma unroll
    for (int q = 0; q < lane_quads; ++q) shared_.gains[q][thread] = gains[q];
    __syncthreads();
    for (int k = thread; k < width; k += threads) {
      const float4* line = shared_.gains[k % group_topics / line_topics] + k / group_topics * group_lanes;
      float sum = shared_.work.before > 0 ? shared_.work.gains[first + k] : 0;
      for (int team_start = 0; team_start < threads; team_start += lanes)
        sum += reinterpret_cast<const float*>(line + team_start)[k % line_topics];
      shared_.work.gains[first + k] = sum;
    }
  }

  const View<float, 2>& table_;
  Shared& shared_;
};

}  // namespace infogeo::cuda
