// Collapsed inference. An entry depends on the one before it, so a warp takes a document, with lanes across
// topics. A lane reads only what it has written. 12 bytes and 9 flops per sweep, entry and topic. The room
// for shares limits the warps in flight to about a million over K.

#include "kernels/cuda/reduce.cuh"
#include "kernels/cuda/topics.cuh"

namespace infogeo::cuda {
namespace {

constexpr int collapsed_warps = 4;

__global__ void __launch_bounds__(collapsed_warps* warp_lanes)
    fit_collapsed_documents(FitTask task, Range chosen, float* shares) {
  const Index d = chosen.first + static_cast<Index>(blockIdx.x) * collapsed_warps + threadIdx.x / warp_lanes;
  if (d >= chosen.last) return;
  const auto lane = static_cast<int>(threadIdx.x % warp_lanes);
  const auto topics = static_cast<int>(task.fit.alpha.size());
  const Documents& documents = task.documents;
  const float* alpha = task.fit.alpha.data;
  float* tokens = task.gamma[d];  // without alpha until the end, so that a small one is not rounded away
  for (int k = lane; k < topics; k += warp_lanes) tokens[k] = 0;
  for (int sweep = 0; sweep < task.fit.max_iterations; ++sweep) {
    for (Index i = documents.offsets[d]; i < documents.offsets[d + 1]; ++i) {
      const float* row = task.weights.rows[task.weights.row_of_word[documents.words[i]]];
      const float count = documents.unit * static_cast<float>(documents.counts[i]);
      float* share = shares + (i - documents.offsets[chosen.first]) * task.weights.rows.extents[1];
      const auto before = [&](int k) { return sweep > 0 ? share[k] : 0; };
      const auto term = [&](int k) {
        return (fmaxf(tokens[k] - fminf(count, 1) * before(k), 0) + alpha[k]) * row[k];
      };
      float sum = 0;
      for (int k = lane; k < topics; k += warp_lanes) sum += term(k);
      const float scale = 1 / warp_sum(sum);
      for (int k = lane; k < topics; k += warp_lanes) {
        const float now = term(k) * scale;
        tokens[k] += count * (now - before(k));
        share[k] = now;
      }
    }
  }
  for (int k = lane; k < topics; k += warp_lanes) tokens[k] = alpha[k] + fmaxf(tokens[k], 0);
}

}  // namespace

void fit_collapsed(const FitTask& task, Range chosen, float* shares, cudaStream_t stream) {
  const auto blocks = static_cast<unsigned>(ceil_div(chosen.size(), collapsed_warps));
  launch("fit the documents by collapsed updates", fit_collapsed_documents,
         {blocks, collapsed_warps * warp_lanes, 0, stream}, task, chosen, shares);
}

}  // namespace infogeo::cuda
