#pragma once

// Topic proportions from word frequencies, without a prior that would shrink them.

#include <span>
#include <vector>

#include "engine/maths/linear_algebra.hpp"
#include "engine/runtime/ranks.hpp"
#include "engine/topics/model_file.hpp"
#include "kernels/core/device.hpp"
#include "kernels/documents.hpp"

namespace infogeo::topics {

/// Weighted sums of documents' word frequencies, [rows, terms], in fixed point.
struct PooledWords {
  Index rows = 0;
  Index terms = 0;
  double unit = 1;
  std::vector<std::int64_t> sums;
};

/// p(topic | word), and how that confuses the topics. Averaged over a document's tokens it has the
/// expectation C theta, for a matrix C that the topics give. So C^-1 times that average is unbiased at any
/// length (compare Hopkins and King, 2010).
class WordTopics {
 public:
  /// `topics` are rows of the model. They keep `prior_share` of eta, from 0 to 1. `host` is a CPU.
  WordTopics(const ModelFile& model, std::span<const Index> topics, double prior_share, Device& host);

  /// The sums of the documents' unbiased proportions, [rows, topics]. A proportion may be negative.
  RowMatrix unbiased_sums(const PooledWords& pooled) const;

  /// The proportions under which the first rows of `pooled` are most likely, from near `start`. Collective.
  RowMatrix most_likely(const PooledWords& pooled, const RowMatrix& start, const Ranks& ranks) const;

  /// Each word's unbiased proportions, [terms, topics], which take over this object's memory.
  std::vector<float> word_weights() &&;

 private:
  /// Hands over p(topic | word) in f64, a block of words at a time.
  void for_each_block(const std::function<void(Range words, RowMatrix& rows)>& take) const;
  void invert_confusion(const Vector& word_masses, double tokens);

  Device& host_;
  Index terms_;
  Index topics_;
  std::vector<float> table_;  // [terms, topics]
  Vector shares_;
  RowMatrix correction_;  // C^-T
};

/// The mean of `word_weights` over a document's tokens.
void unbiased_proportions(const Document& document, std::span<const float> word_weights,
                          std::span<double> theta);

}  // namespace infogeo::topics
