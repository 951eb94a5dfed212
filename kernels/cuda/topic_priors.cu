// The sticks of the hierarchical Dirichlet process, and the statistics of a Dirichlet prior.
//
// A block of 128 threads breaks one document's sticks, a tile of 128 words at a time. For phi a thread takes
// a word; for zeta it takes a pair of stick and topic, and sums over the tile. Both read shared memory
// without bank conflicts. Only the weights of the document's few topics come from the L2 cache, once an
// iteration. With 20 sticks a block needs 24 KB, so an H100's multiprocessor holds 9.

#include "kernels/cuda/reduce.cuh"
#include "kernels/cuda/topics.cuh"

namespace infogeo::cuda {
namespace {

constexpr int stick_warps = 4;
constexpr int tile_words = stick_warps * warp_lanes;
constexpr int tile_stride = tile_words + 1;

constexpr std::size_t stick_shared_bytes(int sticks) {
  return sizeof(float) * sticks * (2 * tile_stride + 2 * sticks + 4);
}

class StickBlock {
 public:
  __device__ StickBlock(const StickTask& task, Index d)
      : task_(task),
        entries_(static_cast<int>(task.documents.offsets[d + 1] - task.documents.offsets[d])),
        words_(task.documents.words.data + task.documents.offsets[d]),
        counts_(task.documents.counts.data + task.documents.offsets[d]),
        logs_(dynamic_shared<float>()),
        phi_(logs_ + task.fit.sticks * tile_stride),
        zeta_(phi_ + task.fit.sticks * tile_stride),
        sums_(zeta_ + task.fit.sticks * task.fit.sticks),
        sizes_(sums_ + task.fit.sticks * (task.fit.sticks + 1)),
        sticks_(sizes_ + task.fit.sticks),
        topics_(reinterpret_cast<std::int32_t*>(sticks_ + task.fit.sticks)) {
    __shared__ int chosen;
    if (thread_ < warp_lanes) {
      const int count = choose_topics(task.fit.gamma[d]);
      if (thread_ == 0) chosen = count;
    }
    float tokens = 0;
    for (int v = thread_; v < entries_; v += tile_words) tokens += count_of(v);
    tokens_ = block_sum_and_max<stick_warps>({tokens, 0}).sum;
    count_ = chosen;
    for (int cell = thread_; cell < count_ * count_; cell += tile_words)
      zeta_[cell] = cell / count_ == cell % count_ ? 1 : 0;
  }

  __device__ void run() {
    for (int iteration = 1;; ++iteration) {
      update_sticks();
      if (iteration >= task_.fit.max_iterations) break;
      sum_over_words();
      const float change = update_sizes();
      if (iteration > 1 && change <= task_.fit.tolerance_per_token * tokens_) break;
      update_zeta();
    }
    add_counts();
  }

 private:
  /// For the first warp. Each round finds the largest topic that comes after the last one found.
  __device__ int choose_topics(const float* gamma) const {
    const StickFit& fit = task_.fit;
    float last_size = INFINITY;
    int last_topic = -1;
    int count = 0;
    for (; count < fit.sticks; ++count) {
      float best = -1;
      int best_topic = 0;
      for (int k = thread_; k < fit.alpha.size(); k += warp_lanes) {
        const float size = fmaxf(gamma[k] - fit.alpha[k], 0);
        if (size > best && (size < last_size || (size == last_size && k > last_topic))) {
          best = size;
          best_topic = k;
        }
      }
      last_size = warp_max(best);
      if (count > 0 && last_size < fit.least_tokens) break;
      last_topic =
          -static_cast<int>(warp_max(best == last_size ? -static_cast<float>(best_topic) : -INFINITY));
      if (thread_ == 0) {
        sizes_[count] = last_size;
        topics_[count] = last_topic;
      }
    }
    return count;
  }

  /// A thread takes a stick. `sums_` is free to hold what each leaves.
  __device__ void update_sticks() const {
    __syncthreads();
    StickBreak parts{0, 0};
    if (thread_ + 1 < count_) {
      float later = 0;
      for (int i = count_ - 1; i > thread_; --i) later += sizes_[i];
      parts = break_stick(sizes_[thread_], later, task_.fit.concentration);
      sums_[thread_] = parts.left;
    }
    __syncthreads();
    if (thread_ < count_) {
      float left = 0;
      for (int i = 0; i < thread_; ++i) left += sums_[i];
      sticks_[thread_] = left + parts.taken;
    }
    __syncthreads();
  }

  /// Fills this thread's column of the tile with log weights and count * phi. Returns the log normaliser.
  __device__ float fit_word(std::int32_t row, float count) const {
    float* logs = logs_ + thread_;
    float* phi = phi_ + thread_;
    const float* weights = task_.weights.rows[row];
    for (int c = 0; c < count_; ++c) logs[c * tile_stride] = __logf(__ldg(weights + topics_[c]));
    float largest = -INFINITY;
    for (int i = 0; i < count_; ++i) {
      float logit = 0;
      for (int c = 0; c < count_; ++c) logit += zeta_[i * count_ + c] * logs[c * tile_stride];
      phi[i * tile_stride] = logit + sticks_[i];
      largest = fmaxf(largest, phi[i * tile_stride]);
    }
    float norm = 0;
    for (int i = 0; i < count_; ++i) {
      phi[i * tile_stride] = __expf(phi[i * tile_stride] - largest);
      norm += phi[i * tile_stride];
    }
    const float ratio = fast_divide(count, norm);
    for (int i = 0; i < count_; ++i) phi[i * tile_stride] *= ratio;
    return largest + __logf(norm);
  }

  /// sums[i, c] = sum over words of count * phi[i] * log weight[c], and a last column without the weight.
  __device__ void sum_over_words() const {
    const int columns = count_ + 1;
    for (int first = 0; first < entries_; first += tile_words) {
      const int v = first + thread_;
      if (v < entries_) fit_word(task_.weights.row_of_word[words_[v]], count_of(v));
      __syncthreads();
      const int words = min(tile_words, entries_ - first);
      for (int cell = thread_; cell < count_ * columns; cell += tile_words) {
        const bool weighed = cell % columns < count_;
        const float* phi = phi_ + cell / columns * tile_stride;
        const float* logs = logs_ + (weighed ? cell % columns : 0) * tile_stride;
        float sum = 0;
#pragma unroll 4
        for (int w = 0; w < words; ++w) sum += phi[w] * (weighed ? logs[w] : 1.0F);
        sums_[cell] = first == 0 ? sum : sums_[cell] + sum;
      }
      __syncthreads();
    }
  }

  /// Returns the summed change.
  __device__ float update_sizes() const {
    float change = 0;
    if (thread_ < count_) {
      const float size = sums_[thread_ * (count_ + 1) + count_];
      change = fabsf(size - sizes_[thread_]);
      sizes_[thread_] = size;
    }
    return block_sum_and_max<stick_warps>({change, 0}).sum;
  }

  /// A thread takes a stick.
  __device__ void update_zeta() const {
    if (thread_ >= count_) return;
    float* logits = sums_ + thread_ * (count_ + 1);
    float largest = -INFINITY;
    for (int c = 0; c < count_; ++c) {
      logits[c] += task_.fit.log_corpus_weights[topics_[c]];
      largest = fmaxf(largest, logits[c]);
    }
    float norm = 0;
    for (int c = 0; c < count_; ++c) {
      const float term = __expf(logits[c] - largest);
      logits[c] = term < negligible_zeta ? 0 : term;
      norm += logits[c];
    }
    for (int c = 0; c < count_; ++c) zeta_[thread_ * count_ + c] = logits[c] / norm;
  }

  __device__ float count_of(int entry) const {
    return static_cast<float>(counts_[entry]) * task_.documents.unit;
  }

  /// Takes phi from the sticks as they were last broken.
  __device__ void add_counts() const {
    const ExpectedCounts& counts = task_.counts;
    const Postings& postings = counts.postings;
    const bool posts = postings.shares_used != nullptr;
    __shared__ std::uint32_t claimed;
    if (posts) {
      if (thread_ == 0)
        claimed = atomicAdd(postings.shares_used, static_cast<std::uint32_t>(entries_ * count_));
      __syncthreads();
    }
    float log_likelihood = 0;
    for (int v = thread_; v < entries_; v += tile_words) {
      const std::int32_t row = task_.weights.row_of_word[words_[v]];
      const auto count = count_of(v);
      log_likelihood += count * (fit_word(row, count) + task_.weights.log_scales[row]);
      const std::uint32_t first = posts ? claimed + v * count_ : 0;
      if (posts)
        postings.entries[words_ - task_.documents.words.data + v] = {words_[v], 1, first, first + count_};
      for (int c = 0; c < count_; ++c) {
        float share = 0;
        for (int i = 0; i < count_; ++i) share += zeta_[i * count_ + c] * phi_[i * tile_stride + thread_];
        if (posts) {
          postings.shares[first + c] = {topics_[c], share * counts.scale};
        } else {
          add_fixed_point(counts.rows[row] + topics_[c], share * counts.scale);
        }
      }
    }
    if (thread_ < count_) {
      float uses = 0;
      for (int i = 0; i < count_; ++i) uses += zeta_[i * count_ + thread_];
      add_fixed_point(task_.uses.data + topics_[thread_], uses * use_scale);
    }
    log_likelihood =
        fmaxf(block_sum_and_max<stick_warps>({log_likelihood, 0}).sum, -worst_log_likelihood * tokens_);
    if (thread_ == 0)
      add_fixed_point(counts.log_likelihood, log_likelihood * (counts.scale / worst_log_likelihood));
  }

  const StickTask& task_;
  int thread_ = static_cast<int>(threadIdx.x);
  int entries_;
  const std::int32_t* words_;
  const std::int32_t* counts_;
  float* logs_;  // [topics, tile_stride]
  float* phi_;   // [sticks, tile_stride]
  float* zeta_;
  float* sums_;
  float* sizes_;
  float* sticks_;  // E log of each stick's share
  std::int32_t* topics_;
  int count_ = 0;  // of topics, and of sticks
  float tokens_ = 0;
};

__global__ void __launch_bounds__(tile_words, 8) break_sticks_kernel(const StickTask task) {
  const Index d = blockIdx.x;
  if (task.documents.offsets[d] < task.documents.offsets[d + 1]) StickBlock(task, d).run();
}

/// A warp takes a document. Few of its topics have tokens, and only those cost an atomic.
__global__ void __launch_bounds__(tile_words)
    dirichlet_sums_kernel(View<const float, 2> gamma, View<const float> alpha, View<std::int64_t> sums) {
  const Index d = static_cast<Index>(blockIdx.x) * stick_warps + threadIdx.x / warp_lanes;
  if (d >= gamma.extents[0]) return;
  const auto lane = static_cast<int>(threadIdx.x % warp_lanes);
  float prior = 0;
  float tokens = 0;
  for (int k = lane; k < alpha.size(); k += warp_lanes) {
    prior += alpha[k];
    if (gamma[d][k] <= alpha[k]) continue;
    tokens += gamma[d][k] - alpha[k];
    add_fixed_point(sums.data + k, alpha[k] * digamma_rise(alpha[k], gamma[d][k]) * use_scale);
  }
  prior = warp_sum(prior);
  tokens = warp_sum(tokens);
  if (lane == 0 && tokens > 0)
    add_fixed_point(sums.data + alpha.size(), prior * digamma_rise(prior, prior + tokens) * use_scale);
}

}  // namespace

void break_sticks(const StickTask& task, cudaStream_t stream) {
  if (task.documents.size() == 0) return;
  const std::size_t shared_bytes = stick_shared_bytes(task.fit.sticks);
  check(cudaFuncSetAttribute(break_sticks_kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             static_cast<int>(shared_bytes)),
        "reserve shared memory for the sticks");
  launch("break the documents' sticks", break_sticks_kernel,
         {static_cast<unsigned>(task.documents.size()), tile_words, shared_bytes, stream}, task);
}

void add_dirichlet_sums(View<const float, 2> gamma, View<const float> alpha, View<std::int64_t> sums,
                        cudaStream_t stream) {
  if (gamma.extents[0] == 0) return;
  launch("sum the prior's statistics", dirichlet_sums_kernel,
         {static_cast<unsigned>(ceil_div(gamma.extents[0], stick_warps)), tile_words, 0, stream}, gamma,
         alpha, sums);
}

}  // namespace infogeo::cuda
