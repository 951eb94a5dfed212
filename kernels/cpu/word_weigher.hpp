#pragma once

#include <algorithm>
#include <limits>

#include "kernels/core/digamma.hpp"
#include "kernels/cpu/topic_simd.hpp"

namespace infogeo::cpu {

/// Turns a word's mass into its row of weights.
class WordWeigher {
 public:
  /// The normalisers lie in `memory`.
  WordWeigher(const Topics& topics, WordWeighting weighting, const TopicSimd& simd, Scratch<float>& memory)
      : topics_(topics),
        weigh_(weighting == WordWeighting::posterior_mean ? simd.posterior_mean_row : simd.expected_log_row) {
    const Index length = float_row_length(topics.size());
    float* inverse = memory.reserve(2 * length);
    float* decay = inverse + length;
    std::fill_n(inverse, length, 0.0F);
    std::fill_n(decay, length, std::numeric_limits<float>::lowest() / 2);
    for (Index k = 0; k < topics.size(); ++k) {
      const auto total = static_cast<float>(topics.lambda_total(k));
      const ExpDigamma parts = exp_digamma(total);
      inverse[k] = 1 / (weighting == WordWeighting::posterior_mean ? total : parts.factor);
      decay[k] = parts.decay;
    }
    normalisers_ = {inverse, decay, topics.size(), static_cast<float>(topics.decay)};
  }

  /// Returns the row's log scale.
  float weigh(Index word, float* row) const {
    return weigh_({topics_.mass[word], topics_.inherited_row(word), topics_.eta_of(word)}, normalisers_, row);
  }

 private:
  const Topics& topics_;
  float (*weigh_)(WordLambda, const TopicNormalisers&, float*);
  TopicNormalisers normalisers_{};
};

}  // namespace infogeo::cpu
