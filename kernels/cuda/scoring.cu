// Both kernels are bound by memory, with lanes across topics. Normalising takes a warp a document, and moves
// 8 K bytes. Scoring takes a block a document, whose warps take its entries in turn: each reads a row of 4 K
// bytes for K multiply-adds in f64, while theta stays in the first cache. Shared memory is 64 bytes a block.

#include "kernels/cuda/scoring.cuh"

#include "kernels/cuda/teams.cuh"

namespace infogeo::cuda {
namespace {

constexpr int scoring_warps = 8;
constexpr int scoring_threads = scoring_warps * warp_lanes;

__global__ void __launch_bounds__(scoring_threads) normalise_documents(View<float, 2> gamma) {
  const Index d = static_cast<Index>(blockIdx.x) * scoring_warps + threadIdx.x / warp_lanes;
  if (d >= gamma.extents[0]) return;
  const LaneTeam warp = LaneTeam::of(static_cast<int>(gamma.extents[1]), warp_lanes);
  float* row = gamma[d];
  double mine = 0;
  for (int k = warp.rank; k < warp.n; k += warp_lanes) mine += row[k];
  const double inverse = 1 / warp.sum(mine);
  for (int k = warp.rank; k < warp.n; k += warp_lanes) row[k] = static_cast<float>(row[k] * inverse);
}

__global__ void __launch_bounds__(scoring_threads)
    score_documents(Documents documents, WordWeights weights, View<const float, 2> theta, View<double> sums) {
  const Index d = blockIdx.x;
  const LaneTeam warp = LaneTeam::of(static_cast<int>(theta.extents[1]), warp_lanes);
  const float* proportions = theta[d];
  double sum = 0;
  for (Index i = documents.offsets[d] + threadIdx.x / warp_lanes; i < documents.offsets[d + 1];
       i += scoring_warps) {
    const Index place = weights.row_of_word[documents.words[i]];
    const float* row = weights.rows[place];
    double mine = 0;
    for (int k = warp.rank; k < warp.n; k += warp_lanes) mine += static_cast<double>(proportions[k]) * row[k];
    sum += documents.counts[i] * (log(warp.sum(mine)) + weights.log_scales[place]);
  }
  sum = BlockTeam::of(warp.n).across_warps(sum, [](double a, double b) { return a + b; });
  if (threadIdx.x == 0) sums[d] = documents.unit * sum;
}

class CudaScoringKernels final : public ScoringKernels {
 public:
  explicit CudaScoringKernels(cudaStream_t stream) : stream_(stream) {}

  void normalise(View<float, 2> gamma) override {
    if (gamma.extents[0] == 0) return;
    launch("normalise the proportions", normalise_documents,
           {static_cast<unsigned>(ceil_div(gamma.extents[0], scoring_warps)), scoring_threads, 0, stream_},
           gamma);
  }

  void log_likelihoods(const Documents& documents, const WordWeights& weights, View<const float, 2> theta,
                       View<double> sums) override {
    if (documents.size() == 0) return;
    launch("score the documents", score_documents,
           {static_cast<unsigned>(documents.size()), scoring_threads, 0, stream_}, documents, weights, theta,
           sums);
  }

 private:
  cudaStream_t stream_;
};

}  // namespace

std::unique_ptr<ScoringKernels> open_scoring_kernels(cudaStream_t stream) {
  return std::make_unique<CudaScoringKernels>(stream);
}

}  // namespace infogeo::cuda
