// The fused E-step for long documents and for large K: a block of 256 threads a document.
//
// Shared memory holds the live topics, packed, in 12 K bytes. With at most 64 registers a thread, an H100's
// multiprocessor holds 4 blocks up to K = 4,096. The weights stream through the L1 and L2 caches twice an
// iteration, but only those of live topics: 8 bytes and 4 flops for each word and live topic. As topics drop
// out, the threads regroup to take more words.

#include "kernels/cuda/reduce.cuh"
#include "kernels/cuda/topics.cuh"

namespace infogeo::cuda {
namespace {

constexpr int warps = 8;
constexpr int fit_threads = warps * warp_lanes;
constexpr std::size_t shared_bytes_per_topic = 2 * sizeof(float) + sizeof(std::int32_t);

/// The least power of two that is at least `count`, or `most`.
__device__ int group_size(int count, int most) {
  int size = 1;
  while (size < count && size < most) size *= 2;
  return size;
}

template <int ratio_unroll, int gain_unroll>
class StreamingFit {
 public:
  __device__ StreamingFit(const FitTask& task, Index d, EntryState* states)
      : task_(task),
        d_(d),
        entries_(static_cast<int>(task.documents.offsets[d + 1] - task.documents.offsets[d])),
        live_(static_cast<int>(task.fit.alpha.size())),
        counts_(task.documents.counts.data + task.documents.offsets[d]),
        states_(states + task.documents.offsets[d]),
        gamma_(dynamic_shared<float>()),
        theta_(gamma_ + live_),
        topics_(reinterpret_cast<std::int32_t*>(theta_ + live_)) {
    const std::int32_t* words = task.documents.words.data + task.documents.offsets[d];
    std::int64_t tokens = 0;
    for (int i = thread_; i < entries_; i += fit_threads) {
      states_[i].row = task.weights.row_of_word[words[i]];
      tokens += counts_[i];
    }
    float largest_alpha = 0;
    for (int k = thread_; k < live_; k += fit_threads)
      largest_alpha = fmaxf(largest_alpha, task.fit.alpha[k]);
    const SumAndMax all =
        block_sum_and_max<warps>({static_cast<float>(tokens) * task.documents.unit, largest_alpha});
    tokens_ = all.sum;
    const float share = tokens_ / static_cast<float>(live_);
    largest_gamma_ = all.max + share;
    for (int k = thread_; k < live_; k += fit_threads) {
      gamma_[k] = task.fit.alpha[k] + share;
      topics_[k] = k;
    }
  }

  __device__ void run() {
    const DocumentFit& fit = task_.fit;
    const float tolerance = fit.tolerance + fit.tolerance_per_token * tokens_;
    Index products = 0;
    for (int iteration = 0; iteration < fit.max_iterations; ++iteration) {
      update_theta();
      update_ratios();
      products += live_;
      if (update_gamma() <= tolerance) break;
    }
    if (thread_ == 0) count_flops(task_, d_, products);
  }

  __device__ void store_gamma() const {
    float* gamma = task_.gamma[d_];
    for (int k = thread_; k < task_.fit.alpha.size(); k += fit_threads) gamma[k] = task_.fit.alpha[k];
    __syncthreads();
    for (int a = thread_; a < live_; a += fit_threads) gamma[topics_[a]] = gamma_[a];
  }

  __device__ void add_counts() const {
    const ExpectedCounts& counts = task_.counts;
    const int width = group_size(live_, warp_lanes);
    for (int i = thread_ / width; i < entries_; i += fit_threads / width) {
      const EntryState entry = states_[i];
      for (int a = thread_ % width; a < live_; a += width) {
        add_fixed_point(counts.rows[entry.row] + topics_[a],
                        theta_[a] * counts.scale * weight(entry.row, a) * entry.ratio);
      }
    }
  }

  __device__ void store_postings() const {
    __shared__ std::uint32_t first_share;
    if (entries_ == 0) return;
    const Postings& postings = task_.counts.postings;
    if (thread_ == 0) first_share = atomicAdd(postings.shares_used, live_);
    __syncthreads();
    for (int a = thread_; a < live_; a += fit_threads)
      postings.shares[first_share + a] = {topics_[a], theta_[a] * task_.counts.scale};
    const Index first = task_.documents.offsets[d_];
    for (int i = thread_; i < entries_; i += fit_threads) {
      postings.entries[first + i] = {task_.documents.words[first + i], states_[i].ratio, first_share,
                                     first_share + live_};
    }
  }

  __device__ void add_log_likelihood() const {
    const ExpectedCounts& counts = task_.counts;
    float theta_sum = 0;
    for (int a = thread_; a < live_; a += fit_threads) theta_sum += theta_[a];
    theta_sum = block_sum_and_max<warps>({theta_sum, 0}).sum;
    float log_likelihood = 0;
    for (int i = thread_; i < entries_; i += fit_threads) {
      const float count = static_cast<float>(counts_[i]) * task_.documents.unit;
      const EntryState entry = states_[i];
      if (count > 0) {
        log_likelihood +=
            entry_log_likelihood(count, count / entry.ratio, theta_sum, task_.weights.log_scales[entry.row]);
      }
    }
    log_likelihood = block_sum_and_max<warps>({log_likelihood, 0}).sum;
    if (thread_ == 0)
      add_fixed_point(counts.log_likelihood, log_likelihood * (counts.scale / worst_log_likelihood));
  }

 private:
  __device__ float weight(std::int32_t row, int a) const {
    return __ldg(task_.weights.rows[row] + topics_[a]);
  }

  /// Also packs the topics that stay, in their order. A topic only moves down, into a place already read.
  __device__ void update_theta() {
    __shared__ int stay_in_warp[warps];
    const float shift = exp_digamma(largest_gamma_).decay;
    const int lane = thread_ % warp_lanes;
    int kept = 0;
    for (int first = 0; first < live_; first += fit_threads) {
      const int a = first + thread_;
      const float gamma = a < live_ ? gamma_[a] : 1;
      const std::int32_t topic = a < live_ ? topics_[a] : 0;
      const float theta = a < live_ ? next_theta(gamma, shift, task_.fit.negligible_theta) : 0;
      const unsigned staying = __ballot_sync(all_lanes, theta > 0);
      if (lane == 0) stay_in_warp[thread_ / warp_lanes] = __popc(staying);
      __syncthreads();
      int place = kept + __popc(staying & ((1U << lane) - 1));
      for (int warp = 0; warp < warps; ++warp) {
        if (warp < thread_ / warp_lanes) place += stay_in_warp[warp];
        kept += stay_in_warp[warp];
      }
      if (theta > 0) {
        gamma_[place] = gamma;
        theta_[place] = theta;
        topics_[place] = topic;
      }
      __syncthreads();
    }
    live_ = kept;
  }

  /// A group of lanes takes a word.
  __device__ void update_ratios() {
    const int width = group_size(live_, warp_lanes);
    for (int first = 0; first < entries_; first += fit_threads / width) {
      const int i = first + thread_ / width;
      float norm = 0;
      if (i < entries_) {
        const std::int32_t row = states_[i].row;
#pragma unroll(ratio_unroll)
        for (int a = thread_ % width; a < live_; a += width) norm += theta_[a] * weight(row, a);
      }
      norm = warp_sum(norm, width);
      if (i < entries_ && thread_ % width == 0)
        states_[i].ratio = fast_divide(static_cast<float>(counts_[i]) * task_.documents.unit, norm);
    }
    __syncthreads();
  }

  /// The sum of ratio * weight over every `stride`-th word, in two levels so that long sums stay accurate.
  __device__ float partial_gain(int a, int first_entry, int stride) const {
    const float* column = task_.weights.rows.data + topics_[a];
    const Index row_length = task_.weights.rows.extents[1];
    float sum = 0;
    for (int start = first_entry; start < entries_; start += 256 * stride) {
      const int end = min(entries_, start + 256 * stride);
      float part = 0;
#pragma unroll(gain_unroll)
      for (int i = start; i < end; i += stride) {
        const EntryState entry = states_[i];
        part += entry.ratio * __ldg(column + entry.row * row_length);
      }
      sum += part;
    }
    return sum;
  }

  /// A thread takes a topic and a share of the words. Returns the summed change.
  __device__ float update_gamma() {
    __shared__ float partial_gains[fit_threads];
    const int width = group_size(live_, fit_threads);
    SumAndMax mine{0, 0};
    for (int first = 0; first < live_; first += width) {
      const int a = first + thread_ % width;
      float gain = a < live_ ? partial_gain(a, thread_ / width, fit_threads / width) : 0;
      if (width < fit_threads) {  // then this loop runs once
        partial_gains[thread_] = gain;
        __syncthreads();
        for (int other = thread_ + width; thread_ < width && other < fit_threads; other += width)
          gain += partial_gains[other];
      }
      if (thread_ < width && a < live_) {
        const float gamma = task_.fit.alpha[topics_[a]] + theta_[a] * gain;
        mine = {mine.sum + fabsf(gamma - gamma_[a]), fmaxf(mine.max, gamma)};
        gamma_[a] = gamma;
      }
    }
    const SumAndMax all = block_sum_and_max<warps>(mine);
    largest_gamma_ = all.max;
    return all.sum;
  }

  const FitTask& task_;
  Index d_;
  int thread_ = static_cast<int>(threadIdx.x);
  int entries_;
  int live_;
  const std::int32_t* counts_;
  EntryState* states_;
  float* gamma_;
  float* theta_;
  std::int32_t* topics_;
  float tokens_ = 0;
  float largest_gamma_ = 0;
};

template <int blocks, int ratio_unroll, int gain_unroll>
__global__ void __launch_bounds__(fit_threads, blocks)
    fit_streaming_kernel(const FitTask task, View<const std::int32_t> chosen, EntryState* states) {
  StreamingFit<ratio_unroll, gain_unroll> document(task, chosen[blockIdx.x], states);
  document.run();
  if (task.keeps_gamma()) document.store_gamma();
  if (!task.keeps_counts()) return;
  if (task.keeps_postings()) {
    document.store_postings();
  } else {
    document.add_counts();
  }
  document.add_log_likelihood();
}

}  // namespace

void fit_streaming(const FitTask& task, View<const std::int32_t> chosen, EntryState* states,
                   const Tuning& tuning, cudaStream_t stream) {
  void (*kernel)(FitTask, View<const std::int32_t>, EntryState*) = nullptr;
  with_constant<knobs::streaming_blocks>(tuning, [&]<class Blocks>(Blocks) {
    with_constant<knobs::ratio_unroll>(tuning, [&]<class Ratios>(Ratios) {
      with_constant<knobs::gain_unroll>(tuning, [&]<class Gains>(Gains) {
        kernel = fit_streaming_kernel<Blocks::value, Ratios::value, Gains::value>;
      });
    });
  });
  const std::size_t shared_bytes = task.fit.alpha.size() * shared_bytes_per_topic;
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             static_cast<int>(shared_bytes)),
        "reserve shared memory for the topics");
  launch("fit long documents", kernel,
         {static_cast<unsigned>(chosen.size()), fit_threads, shared_bytes, stream}, task, chosen, states);
}

}  // namespace infogeo::cuda
