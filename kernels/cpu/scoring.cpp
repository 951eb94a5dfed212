// A thread takes a document, and adds its terms in their order. An entry reads 4 K bytes for 2 K flops.

#include "kernels/cpu/scoring.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/core/parallel.hpp"

namespace infogeo::cpu {
namespace {

class CpuScoringKernels final : public ScoringKernels {
 public:
  explicit CpuScoringKernels(int threads) : threads_(threads) {}

  void normalise(View<float, 2> gamma) override {
    const Index topics = gamma.extents[1];
    parallel_for(threads_, gamma.extents[0], ceil_div(16384, topics), [&](Index first, Index last, int) {
      for (Index d = first; d < last; ++d) {
        const double sum = std::accumulate(gamma[d], gamma[d] + topics, 0.0);
        std::transform(gamma[d], gamma[d] + topics, gamma[d],
                       [sum](float value) { return static_cast<float>(value / sum); });
      }
    });
  }

  void log_likelihoods(const Documents& documents, const WordWeights& weights, View<const float, 2> theta,
                       View<double> sums) override {
    parallel_for(threads_, documents.size(), 8, [&](Index first, Index last, int) {
      for (Index d = first; d < last; ++d) {
        const float* proportions = theta[d];
        double sum = 0;
        for (Index i = documents.offsets[d]; i < documents.offsets[d + 1]; ++i) {
          const Index place = weights.row_of_word[documents.words[i]];
          const float* row = weights.rows[place];
          double probability = 0;
          for (Index k = 0; k < theta.extents[1]; ++k)
            probability += static_cast<double>(proportions[k]) * row[k];
          sum += documents.counts[i] * (std::log(probability) + weights.log_scales[place]);
        }
        sums[d] = documents.unit * sum;
      }
    });
  }

 private:
  int threads_;
};

}  // namespace

std::unique_ptr<ScoringKernels> open_scoring_kernels(int threads) {
  return std::make_unique<CpuScoringKernels>(threads);
}

}  // namespace infogeo::cpu
