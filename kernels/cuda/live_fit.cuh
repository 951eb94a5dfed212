#pragma once

// A block's fit of one document over its live topics: all of DocumentFit but the sweeps over the weights.

#include "kernels/cuda/fit.cuh"
#include "kernels/cuda/reduce.cuh"

namespace infogeo::cuda {

/// A thread's way through the pairs of a live topic and a quad of entries, with lanes across topics.
template <int threads>
class CellWalk {
 public:
  __device__ explicit CellWalk(int live) : live_(max(live, 1)) {}

  __device__ int place() const { return place_; }
  __device__ int quad() const { return quad_; }
  __device__ void advance() {
    place_ += threads % live_;
    quad_ += threads / live_ + (place_ >= live_ ? 1 : 0);
    place_ -= place_ >= live_ ? live_ : 0;
  }

 private:
  int live_;
  int place_ = static_cast<int>(threadIdx.x) % live_;
  int quad_ = static_cast<int>(threadIdx.x) / live_;
};

/// All threads call each function, and hold the same values. An iteration is `update_theta`, a sweep that
/// adds to the topics' gains and stores the entries' ratios, and `update_gamma`.
template <int warps>
struct LiveFit {
  static constexpr int threads = warps * warp_lanes;

  const FitTask& task;
  int d;
  int entries;
  EntryState* states;
  LiveTopic* topics;  // the first `progress.live` of them, in shared or in global memory
  FitProgress progress = {};

  __device__ static LiveFit of(const FitTask& task, int d, EntryState* all_states, LiveTopic* topics) {
    return {task, d, task.entries_of(d), all_states + task.documents.offsets[d], topics};
  }
  __device__ static int thread() { return static_cast<int>(threadIdx.x); }

  __device__ __forceinline__ void load_entries() {
    const Documents& documents = task.documents;
    const Index first = documents.offsets[d];
    std::int64_t tokens = 0;
    for (int i = thread(); i < entries; i += threads) {
      const std::int32_t count = documents.counts[first + i];
      states[i] = {task.weights.row_of_word[documents.words[first + i]],
                   static_cast<float>(count) * documents.unit, 0};
      tokens += count;
    }
    progress.tokens = block_sum_and_max<warps>({static_cast<float>(tokens) * documents.unit, 0}).sum;
  }

  /// Also packs the topics that stay, in their order. A topic only moves down, into a place already read.
  /// If `by_topic` is not null, each theta is stored there too, and 0 for a topic that drops out.
  __device__ __forceinline__ void update_theta(float* by_topic) {
    __shared__ int stay_in_warp[warps];
    const float shift = exp_digamma(progress.largest_gamma).decay;
    const int lane = thread() % warp_lanes;
    int kept = 0;
    for (int first = 0; first < progress.live; first += threads) {
      const int a = first + thread();
      LiveTopic mine{};
      if (a < progress.live) {
        mine = topics[a];
        mine = {mine.gamma, next_theta(mine.gamma, shift, task.fit.negligible_theta), 0, mine.topic,
                static_cast<std::uint16_t>(a)};
        if (by_topic != nullptr) by_topic[mine.topic] = mine.theta;
      }
      const unsigned staying = __ballot_sync(all_lanes, mine.theta > 0);
      if (lane == 0) stay_in_warp[thread() / warp_lanes] = __popc(staying);
      __syncthreads();
      int place = kept + __popc(staying & ((1U << lane) - 1));
      for (int warp = 0; warp < warps; ++warp) {
        if (warp < thread() / warp_lanes) place += stay_in_warp[warp];
        kept += stay_in_warp[warp];
      }
      if (mine.theta > 0) topics[place] = mine;
      __syncthreads();
    }
    progress.live = kept;
  }

  __device__ __forceinline__ void update_gamma() {
    const DocumentFit& fit = task.fit;
    SumAndMax mine{0, 0};
    for (int a = thread(); a < progress.live; a += threads) {
      const LiveTopic old = topics[a];
      const float gamma = fit.alpha[old.topic] + old.theta * old.gain;
      mine = {mine.sum + fabsf(gamma - old.gamma), fmaxf(mine.max, gamma)};
      topics[a].gamma = gamma;
    }
    const SumAndMax all = block_sum_and_max<warps>(mine);
    progress.largest_gamma = all.max;
    progress.products += progress.live;
    progress.is_done = ++progress.iterations >= fit.max_iterations ||
                       all.sum <= fit.tolerance + fit.tolerance_per_token * progress.tokens;
  }

  /// A live topic's weights in entries i to i + 3, from the table. The last entry stands in for later ones.
  __device__ __forceinline__ float4 weights_in_table(int a, int i) const {
    const int topic = topics[a].topic;
    const auto weight = [&](int entry) {
      return __ldg(task.weights.rows[states[min(entry, entries - 1)].row] + topic);
    };
    return {weight(i), weight(i + 1), weight(i + 2), weight(i + 3)};
  }

  /// Stores what the task keeps. `weights_of(a, i)` gives the same as `weights_in_table`.
  template <class Weights>
  __device__ __forceinline__ void finish(const Weights& weights_of) const {
    if (task.keeps_gamma()) store_gamma();
    if (!task.keeps_counts() || entries == 0) return;
    if (task.keeps_postings()) {
      store_postings();
    } else {
      add_counts(weights_of);
    }
    add_log_likelihood();
    if (thread() == 0) count_flops(task, d, progress.products);
  }

 private:
  __device__ __forceinline__ void store_gamma() const {
    float* gamma = task.gamma[d];
    for (int k = thread(); k < task.fit.alpha.size(); k += threads) gamma[k] = task.fit.alpha[k];
    __syncthreads();
    for (int a = thread(); a < progress.live; a += threads) gamma[topics[a].topic] = topics[a].gamma;
  }

  template <class Weights>
  __device__ __forceinline__ void add_counts(const Weights& weights_of) const {
    for (CellWalk<threads> at(progress.live); 4 * at.quad() < entries; at.advance()) {
      const LiveTopic live = topics[at.place()];
      const int first = 4 * at.quad();
      const float4 quad = weights_of(at.place(), first);
      const float weights[] = {quad.x, quad.y, quad.z, quad.w};
      EntryState four[4];
#pragma unroll
      for (int j = 0; j < 4; ++j) four[j] = states[min(first + j, entries - 1)];
#pragma unroll
      for (int j = 0; j < 4; ++j) {
        if (first + j < entries) {
          add_fixed_point(task.counts.rows[four[j].row] + live.topic,
                          live.theta * task.counts.scale * weights[j] * four[j].ratio);
        }
      }
    }
  }

  __device__ __forceinline__ void store_postings() const {
    __shared__ std::uint32_t first_share;
    const Postings& postings = task.counts.postings;
    if (thread() == 0) first_share = atomicAdd(postings.shares_used, progress.live);
    __syncthreads();
    for (int a = thread(); a < progress.live; a += threads)
      postings.shares[first_share + a] = {topics[a].topic, topics[a].theta * task.counts.scale};
    const Index first = task.documents.offsets[d];
    for (int i = thread(); i < entries; i += threads) {
      postings.entries[first + i] = {task.documents.words[first + i], states[i].ratio, first_share,
                                     first_share + progress.live};
    }
  }

  __device__ __forceinline__ void add_log_likelihood() const {
    float theta_sum = 0;
    for (int a = thread(); a < progress.live; a += threads) theta_sum += topics[a].theta;
    theta_sum = block_sum_and_max<warps>({theta_sum, 0}).sum;
    float sum = 0;
    for (int i = thread(); i < entries; i += threads) {
      const EntryState entry = states[i];
      if (entry.count > 0) {
        sum += entry_log_likelihood(entry.count, entry.count / entry.ratio, theta_sum,
                                    task.weights.log_scales[entry.row]);
      }
    }
    sum = block_sum_and_max<warps>({sum, 0}).sum;
    if (thread() == 0)
      add_fixed_point(task.counts.log_likelihood, sum * (task.counts.scale / worst_log_likelihood));
  }
};

}  // namespace infogeo::cuda
