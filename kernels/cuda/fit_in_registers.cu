// The fused E-step for K <= 256 and documents of up to 256 distinct words: a block a document. Once few
// topics are live, it hands the document over to fit_narrow.cu.
//
// A warp holds 16 words' rows of weights (8 if K > 128) in registers, 64 floats a lane, with lanes across
// topics. Global memory is read once, 4 K bytes a word in 16-byte loads. An iteration costs a warp 128 FMAs,
// 42 shuffles and one barrier: warps trade only their sums over words, and each then repeats the update of
// gamma, which saves the two barriers that sharing it needs. Registers set the occupancy: at most 128 a
// thread (168 if K > 128), so a multiprocessor holds as many whole blocks as make up 16 (12) warps. Shared
// memory is 1 (2) KiB a warp.

#include <algorithm>

#include "kernels/cuda/fit.cuh"
#include "kernels/cuda/reduce.cuh"

namespace infogeo::cuda {
namespace {

constexpr int topics_per_quad = 4 * warp_lanes;

/// `quads` is the number of float4 that a lane has of each row.
constexpr int rows_per_warp(int quads) { return 16 / quads; }
constexpr int most_warps(int quads) { return quads == 1 ? 16 : 12; }
static_assert(most_warps(1) * rows_per_warp(1) == most_entries_in_registers);

template <int quads, int trade_unroll>
class RegisterFit {
 public:
  __device__ __forceinline__ RegisterFit(const FitTask& task, Index d) : task_(task), d_(d) {
    load_entries();
    const Index topics = task.fit.alpha.size();
#pragma unroll
    for (int t = 0; t < owned; ++t) {
      const bool real = topic(t) < topics;
      alpha_[t] = real ? task.fit.alpha[topic(t)] : least_weight;
      gamma_[t] = real ? alpha_[t] + tokens_ / static_cast<float>(topics) : least_weight;
      theta_[t] = real ? 1 : 0;
    }
  }

  /// Returns whether the fit is finished, and not handed over.
  __device__ __forceinline__ bool run(const FitRun& step) {
    const DocumentFit& fit = task_.fit;
    const float tolerance = fit.tolerance + fit.tolerance_per_token * tokens_;
    int iterations = 0;
    while (iterations < fit.max_iterations) {
      // Every warp finds the same bits, so all leave together.
      update_theta();
      if (can_hand_over(task_.entries_of(d_), live_topics())) {
        if (warp_ == 0) hand_over(step, iterations);
        return false;
      }
      update_ratios();
      if (update_gamma(iterations++ % 2) <= tolerance) break;
    }
    if (threadIdx.x == 0) count_flops(task_, d_, iterations * fit.alpha.size());
    return true;
  }

  __device__ __forceinline__ void store_gamma() const {
#pragma unroll
    for (int t = 0; t < owned; ++t) {
      if (warp_ == 0 && topic(t) < task_.fit.alpha.size()) task_.gamma[d_][topic(t)] = gamma_[t];
    }
  }

  __device__ __forceinline__ void add_counts() const {
    const ExpectedCounts& counts = task_.counts;
#pragma unroll
    for (int r = 0; r < rows; ++r) {
      const float ratio = __shfl_sync(all_lanes, ratio_, r * lanes_per_row);
      const int row = __shfl_sync(all_lanes, row_, r * lanes_per_row);
      if (row < 0) continue;
#pragma unroll
      for (int t = 0; t < owned; ++t) {
        if (theta_[t] > 0)
          add_fixed_point(counts.rows[row] + topic(t), theta_[t] * counts.scale * weights_[r][t] * ratio);
      }
    }
  }

  __device__ __forceinline__ void store_postings() const {
    __shared__ std::uint32_t first_share;
    const Postings& postings = task_.counts.postings;
    const Index first = task_.documents.offsets[d_];
    if (first == task_.documents.offsets[d_ + 1]) return;
    const int live = live_topics();
    if (threadIdx.x == 0) first_share = atomicAdd(postings.shares_used, live);
    __syncthreads();
    if (warp_ == 0) {
      for_each_live([&](int t, int place) {
        postings.shares[first_share + place] = {topic(t), theta_[t] * task_.counts.scale};
      });
    }
    if (row_ >= 0 && lane_ % lanes_per_row == 0) {
      const Index entry = first + warp_ * rows + lane_ / lanes_per_row;
      postings.entries[entry] = {task_.documents.words[entry], ratio_, first_share, first_share + live};
    }
  }

  __device__ __forceinline__ void add_log_likelihood() const {
    const ExpectedCounts& counts = task_.counts;
    float theta_sum = 0;
#pragma unroll
    for (int t = 0; t < owned; ++t) theta_sum += theta_[t];
    theta_sum = warp_sum(theta_sum);
    const bool speaks_for_row = count_ > 0 && lane_ % lanes_per_row == 0;
    const float log_likelihood =
        warp_sum(speaks_for_row ? entry_log_likelihood(count_, count_ / ratio_, theta_sum,
                                                       task_.weights.log_scales[row_])
                                : 0);
    if (lane_ == 0)
      add_fixed_point(counts.log_likelihood, log_likelihood * (counts.scale / worst_log_likelihood));
  }

 private:
  static constexpr int owned = 4 * quads;  // topics of a lane
  static constexpr int rows = rows_per_warp(quads);
  static constexpr int lanes_per_row = warp_lanes / rows;

  __device__ __forceinline__ int topic(int t) const { return t / 4 * topics_per_quad + 4 * lane_ + t % 4; }

  __device__ __forceinline__ int live_topics() const {
    int live = 0;
#pragma unroll
    for (int t = 0; t < owned; ++t) live += __popc(__ballot_sync(all_lanes, theta_[t] > 0));
    return live;
  }

  /// Calls `work` with each of this lane's live topics, and its place among all. For a whole warp.
  template <class Work>
  __device__ __forceinline__ void for_each_live(const Work& work) const {
    int place = 0;
#pragma unroll
    for (int t = 0; t < owned; ++t)
      place += __popc(__ballot_sync(all_lanes, theta_[t] > 0) & ((1U << lane_) - 1));
#pragma unroll
    for (int t = 0; t < owned; ++t) {
      if (theta_[t] > 0) work(t, place++);
    }
  }

  __device__ __forceinline__ void hand_over(const FitRun& step, int iterations) const {
    const int slot = lane_ == 0 ? atomicAdd(&step.queues.counters->handed_over, 1) : 0;
    Handover& handover = step.handovers[__shfl_sync(all_lanes, slot, 0)];
    const int live = live_topics();
    if (lane_ == 0) {
      handover.document = static_cast<std::int32_t>(d_);
      handover.iterations = iterations;
      handover.live = live;
    }
    for_each_live([&](int t, int place) {
      handover.topics[place] = topic(t);
      handover.gamma[place] = gamma_[t];
    });
  }

  __device__ __forceinline__ void load_entries() {
    const Documents& documents = task_.documents;
    const Index first = documents.offsets[d_];
    const auto entries = static_cast<int>(documents.offsets[d_ + 1] - first);
    for (int i = lane_; i < entries; i += warp_lanes)
      tokens_ += static_cast<float>(documents.counts[first + i]) * documents.unit;
    tokens_ = warp_sum(tokens_);

    if (const int entry = warp_ * rows + lane_ / lanes_per_row; entry < entries) {
      row_ = task_.weights.row_of_word[documents.words[first + entry]];
      count_ = static_cast<float>(documents.counts[first + entry]) * documents.unit;
    }
    const View<float, 2>& table = task_.weights.rows;
#pragma unroll
    for (int r = 0; r < rows; ++r) {
      const int row = __shfl_sync(all_lanes, row_, r * lanes_per_row);
#pragma unroll
      for (int t = 0; t < owned; t += 4) {
        const bool present = row >= 0 && topic(t) < table.extents[1];
        const float4 quad =
            present ? __ldg(reinterpret_cast<const float4*>(table[row] + topic(t))) : float4{};
        weights_[r][t] = quad.x;
        weights_[r][t + 1] = quad.y;
        weights_[r][t + 2] = quad.z;
        weights_[r][t + 3] = quad.w;
      }
    }
  }

  __device__ __forceinline__ void update_theta() {
    float largest = 0;
#pragma unroll
    for (int t = 0; t < owned; ++t) largest = fmaxf(largest, gamma_[t]);
    const float shift = exp_digamma(warp_max(largest)).decay;
#pragma unroll
    for (int t = 0; t < owned; ++t) {
      const float theta = next_theta(gamma_[t], shift, task_.fit.negligible_theta);
      theta_[t] = theta_[t] > 0 ? theta : 0;
    }
  }

  __device__ __forceinline__ void update_ratios() {
    float norms[rows] = {};
#pragma unroll
    for (int r = 0; r < rows; ++r) {
#pragma unroll
      for (int t = 0; t < owned; ++t) norms[r] += theta_[t] * weights_[r][t];
    }
    const float norm = warp_sum_each(norms, lane_);
    ratio_ = count_ > 0 ? fast_divide(count_, norm) : 0;
  }

  /// Returns the summed change. Iterations use the two halves of shared memory in turn, which saves a
  /// barrier.
  __device__ __forceinline__ float update_gamma(int half) {
    float gains[owned] = {};
#pragma unroll
    for (int r = 0; r < rows; ++r) {
      const float ratio = __shfl_sync(all_lanes, ratio_, r * lanes_per_row);
#pragma unroll
      for (int t = 0; t < owned; ++t) gains[t] += ratio * weights_[r][t];
    }
    const auto warps = static_cast<int>(blockDim.x / warp_lanes);
    float4* traded = dynamic_shared<float4>() + half * warps * quads * warp_lanes + lane_;
#pragma unroll
    for (int q = 0; q < quads; ++q) {
      traded[(warp_ * quads + q) * warp_lanes] = {gains[4 * q], gains[4 * q + 1], gains[4 * q + 2],
                                                  gains[4 * q + 3]};
    }
    __syncthreads();

    float change = 0;
#pragma unroll
    for (int q = 0; q < quads; ++q) {
      float sums[4] = {};
#pragma unroll(trade_unroll)
      for (int other = 0; other < warps; ++other) {
        const float4 quad = traded[(other * quads + q) * warp_lanes];
        sums[0] += quad.x;
        sums[1] += quad.y;
        sums[2] += quad.z;
        sums[3] += quad.w;
      }
#pragma unroll
      for (int t = 4 * q; t < 4 * q + 4; ++t) {
        const float gamma = alpha_[t] + theta_[t] * sums[t % 4];
        change += theta_[t] > 0 ? fabsf(gamma - gamma_[t]) : 0;
        gamma_[t] = gamma;
      }
    }
    return warp_sum(change);
  }

  const FitTask& task_;
  Index d_;
  int lane_ = static_cast<int>(threadIdx.x % warp_lanes);
  int warp_ = static_cast<int>(threadIdx.x / warp_lanes);
  float tokens_ = 0;

  // The entry whose norm `warp_sum_each` gives this lane, if there is one.
  int row_ = -1;
  float count_ = 0;
  float ratio_ = 0;  // count / sum over topics of theta * weight

  float weights_[rows][owned] = {};
  float alpha_[owned] = {};
  float gamma_[owned] = {};
  float theta_[owned] = {};
};

template <int quads, int trade_unroll>
__global__ void __launch_bounds__(most_warps(quads) * warp_lanes)
    fit_in_registers_kernel(const FitRun run, int queue) {
  const FitTask& task = run.task;
  for (auto place = static_cast<int>(blockIdx.x); place < run.queues.counters->sizes[queue];
       place += static_cast<int>(gridDim.x)) {
    __syncthreads();  // the last document's sums have been read
    RegisterFit<quads, trade_unroll> document(task, run.queues.members[queue][place]);
    if (!document.run(run)) continue;
    if (task.keeps_gamma()) document.store_gamma();
    if (!task.keeps_counts()) continue;
    if (task.keeps_postings()) {
      document.store_postings();
    } else {
      document.add_counts();
    }
    document.add_log_likelihood();
  }
}

int quads_for(Index topics) { return static_cast<int>(ceil_div(topics, topics_per_quad)); }

}  // namespace

Index entries_in_registers(Index topics, int warps) {
  const int quads = quads_for(topics);
  return quads <= 2 && warps <= most_warps(quads) ? warps * rows_per_warp(quads) : 0;
}

void fit_in_registers(const FitRun& run, int queue, int multiprocessors, const Tuning& tuning,
                      cudaStream_t stream) {
  const int quads = quads_for(run.task.fit.alpha.size());
  const int warps = warps_of_queue(queue);
  const unsigned threads = warps * warp_lanes;
  const Index at_once = Index{multiprocessors} * (most_warps(quads) / warps);
  const auto blocks =
      static_cast<unsigned>(std::min(run.task.documents.size(), tuning[knobs::fit_waves] * at_once));
  with_constant<knobs::trade_unroll>(tuning, [&]<class Unroll>(Unroll) {
    launch("fit documents in registers",
           quads == 1 ? fit_in_registers_kernel<1, Unroll::value> : fit_in_registers_kernel<2, Unroll::value>,
           {blocks, threads, sizeof(float4) * 2 * quads * threads, stream}, run, queue);
  });
}

}  // namespace infogeo::cuda
