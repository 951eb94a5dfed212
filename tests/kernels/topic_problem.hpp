#pragma once

// Made-up topics and documents, and their way through a device's topic kernels.

#include <vector>

#include "kernels/core/buffer.hpp"
#include "kernels/topics.hpp"
#include "tests/reference/lda.hpp"

namespace infogeo::test {

using reference::Bag;

struct TopicProblem {
  /// Each word is frequent in a few topics, and has only `eta` in most.
  TopicProblem(Index topics, Index terms, double every_alpha, double prior_eta = 0.01);

  /// Distinct words with counts of 1 to 5.
  Bag document(Index entries, unsigned seed) const;
  reference::Matrix lambda() const;
  reference::Matrix log_weights() const;

  reference::Matrix mass;  // [K][V], exact as floats
  reference::Vector alpha;
  double eta;
  double decay = 0.25;
  WordWeighting weighting = WordWeighting::posterior_mean;
  int iterations = 4;
  float tolerance_per_token = 0;
  float negligible_theta = least_weight;
};

class ProblemOnDevice {
 public:
  ProblemOnDevice(Device& device, const TopicProblem& problem);

  Topics topics() const {
    return {mass_.matrix(float_row_length(count_)), totals_.view(), problem_.decay, problem_.eta};
  }
  /// Rows are in reverse order of words, so that a kernel cannot confuse the two.
  View<const std::int32_t> words() const { return words_.view(); }
  Index row_of(Index word) const { return terms_ - 1 - word; }

  /// Both are [K][V].
  reference::Matrix log_weights() const;
  reference::Matrix mass() const;
  std::vector<double> totals() const { return totals_.to_host(); }

  /// [documents][K]
  reference::Matrix gamma(const std::vector<Bag>& documents);
  /// [V, count_row_length(K)] by row, then the log likelihood.
  std::vector<std::int64_t> counts(const std::vector<Bag>& documents, float scale,
                                   std::int64_t* flops = nullptr);

  Documents upload(const std::vector<Bag>& documents);
  WordWeights weights() const;
  DocumentFit fit() const;

 private:
  reference::Matrix by_topic(const std::vector<float>& rows, bool reversed) const;

  Device& device_;
  const TopicProblem& problem_;
  Index count_;
  Index terms_;
  Buffer<float> mass_;
  Buffer<double> totals_;
  Buffer<float> alpha_;
  Buffer<std::int32_t> words_;
  Buffer<float> weight_rows_;
  Buffer<float> log_scales_;
  Buffer<std::int32_t> row_of_word_;
  Upload<Index> offsets_;
  Upload<std::int32_t> entry_words_;
  Upload<std::int32_t> entry_counts_;
};

}  // namespace infogeo::test
