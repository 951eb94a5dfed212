#pragma once

#include <memory>

#include "kernels/core/device.hpp"
#include "kernels/core/digamma.hpp"
#include "kernels/core/range.hpp"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/tuning.hpp"
#include "kernels/sampler.hpp"

namespace infogeo::cuda {

std::unique_ptr<TopicKernels> make_topic_kernels(Device& device, cudaStream_t stream);

/// Documents to fit, and what to keep of them: `counts`, `gamma`, or both.
struct FitTask {
  Documents documents;
  WordWeights weights;
  DocumentFit fit;
  ExpectedCounts counts;
  View<float, 2> gamma;

  constexpr bool keeps_counts() const { return counts.log_likelihood != nullptr; }
  constexpr bool keeps_postings() const { return counts.postings.shares_used != nullptr; }
  constexpr bool keeps_gamma() const { return gamma.data != nullptr; }
  constexpr int entries_of(Index d) const {
    return static_cast<int>(documents.offsets[d + 1] - documents.offsets[d]);
  }

  bool operator==(const FitTask&) const = default;
};

/// For the documents of `chosen`. `shares` has a row of weights for each of their entries.
void fit_collapsed(const FitTask& task, Range chosen, float* shares, cudaStream_t stream);

std::unique_ptr<TopicSampler> open_topic_sampler(const Tokens& tokens, Index terms, Index topics,
                                                 Device& device, int multiprocessors, cudaStream_t stream);

struct StickTask {
  Documents documents;
  WordWeights weights;
  StickFit fit;
  ExpectedCounts counts;
  View<std::int64_t> uses;
};

/// Both add to their sums.
void break_sticks(const StickTask& task, cudaStream_t stream);
void add_dirichlet_sums(View<const float, 2> gamma, View<const float> alpha, View<std::int64_t> sums,
                        cudaStream_t stream);

/// theta of a live topic, or 0 if it now drops out. `shift` is the decay of the largest gamma.
__device__ inline float next_theta(float gamma, float shift, float negligible) {
  const ExpDigamma parts = exp_digamma(gamma);
  // Never fused with the division before it, so that the largest gamma's cancels exactly.
  const float theta = parts.factor * __expf(fminf(__fsub_rn(shift, parts.decay), 0));
  return theta >= negligible ? theta : 0;
}

__device__ inline float entry_log_likelihood(float count, float norm, float theta_sum, float log_scale) {
  return count * fmaxf(__logf(norm / theta_sum) + log_scale, -worst_log_likelihood);
}

/// For one thread of a block. `products` is the document's topics, summed over its iterations.
__device__ inline void count_flops(const FitTask& task, Index d, Index products) {
  if (task.counts.flops == nullptr) return;
  const Index flops = 4 * products * task.entries_of(d);
  atomicAdd(reinterpret_cast<unsigned long long*>(task.counts.flops), static_cast<unsigned long long>(flops));
}

/// The result is unused, so this compiles to a reduction that the thread does not wait for.
__device__ inline void add_integer(std::int64_t* sum, long long term) {
  if (term != 0) atomicAdd(reinterpret_cast<unsigned long long*>(sum), static_cast<unsigned long long>(term));
}
__device__ inline void add_fixed_point(std::int64_t* sum, float scaled) {
  add_integer(sum, __float2ll_rn(scaled));
}

}  // namespace infogeo::cuda
