#pragma once

// The vector code of the topic kernels: one document or one word at a time. topics.cpp spreads it over
// threads.

#include <array>
#include <cstdint>

#include "kernels/cpu/scratch.hpp"
#include "kernels/topics.hpp"

namespace infogeo::cpu {

/// One thread's memory for fitting documents.
struct FitScratch {
  Scratch<float> by_topic;
  Scratch<float> by_word;
  Scratch<float> columns;
  Scratch<const float*> row_starts;
  Scratch<const float*> column_starts;
  Scratch<std::int32_t> topic_ids;
};

/// A fitted document, valid until its scratch is used again. phi[i, topics[a]] * count[i] is
/// theta[a] * weight[i, topics[a]] * ratios[i].
struct FittedDocument {
  Index live = 0;
  const std::int32_t* topics = nullptr;  // [live]
  const float* theta = nullptr;          // [live]
  const float* gamma = nullptr;          // [live]
  const float* ratios = nullptr;         // [entries]
  float log_likelihood = 0;
  Index flops = 0;
};

constexpr Index share_column_length(Index entries) { return round_up(entries, 16); }

/// A document of the hierarchical Dirichlet process.
struct BrokenSticks {
  float* shares = nullptr;  // [count, share_column_length(entries)]: each entry's tokens in each topic
  Index count = 0;
  float log_likelihood = 0;
  std::array<std::int32_t, max_sticks> topics;
  std::array<float, max_sticks> uses;
};

/// One word's lambda, as `Topics` describes it.
struct WordLambda {
  const float* mass;
  const float* inherited;  // may be null
  float eta;
};

/// The denominators of the word weights, padded like a row.
struct TopicNormalisers {
  const float* inverse;  // 1 / total, or 1 / exp_digamma(total).factor; 0 in the padding
  const float* decay;    // exp_digamma(total).decay; very negative in the padding
  Index topics;
  float lambda_decay;
};

struct TopicSimd {
  /// Each fills a padded row of weights and returns its log scale.
  float (*posterior_mean_row)(WordLambda word, const TopicNormalisers& normalisers, float* row);
  float (*expected_log_row)(WordLambda word, const TopicNormalisers& normalisers, float* row);

  FittedDocument (*fit_document)(const Documents& documents, Index d, const WordWeights& weights,
                                 const DocumentFit& fit, FitScratch& scratch);
  void (*fit_collapsed)(const Documents& documents, Index d, const WordWeights& weights,
                        View<const float> alpha, int sweeps, FitScratch& scratch, float* gamma);
  /// Fills `result`, whose shares have aligned room for all sticks.
  void (*break_sticks)(const Documents& documents, Index d, const WordWeights& weights, const StickFit& fit,
                       FitScratch& scratch, BrokenSticks& result);

  /// mass += gain * counts, and sums += counts.
  void (*add_count_row)(const std::int64_t* counts, Index length, double gain, float* mass,
                        std::int64_t* sums);
  void (*rescale)(float* mass, Index size, float factor);
};

TopicSimd dispatch_topic_simd();

}  // namespace infogeo::cpu
