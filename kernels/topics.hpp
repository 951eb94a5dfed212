#pragma once

// The kernels of the topic models. K topics, V words. Matrices are word-major, because a document
// needs all topics of a few words.

#include <bit>
#include <cmath>
#include <cstdint>
#include <functional>
#include <memory>

#include "kernels/core/view.hpp"
#include "kernels/documents.hpp"
#include "kernels/topic_priors.hpp"

namespace infogeo {

/// A GPU numbers a document's live topics in 16 bits.
constexpr Index max_topics = 65536;

/// Row lengths, padded to whole cache lines. The padding of mass and counts is 0.
constexpr Index float_row_length(Index topics) { return round_up(topics, 16); }
constexpr Index count_row_length(Index topics) { return round_up(topics, 8); }

/// No word's weight in a topic is smaller, so every word can be explained and no product is subnormal.
constexpr float least_weight = 1e-18F;

/// A token's log likelihood counts as at least minus this, which bounds the fixed-point sum.
constexpr float worst_log_likelihood = 1024;

/// The fixed-point unit for a batch: its counts sum to less than 2^51, so they are exact as doubles too.
inline float fixed_point_scale(std::int64_t tokens) {
  return std::ldexp(1.0F, 50 - static_cast<int>(std::bit_width(static_cast<std::uint64_t>(tokens))));
}

/// lambda[k, v] = eta + inherited[v, k] + decay * mass[v, k]. Shrinking `decay` ages all words without
/// touching their rows. K may be less than the rows have room for.
struct Topics {
  View<float, 2> mass;  // [V, float_row_length(K)]
  View<double> totals;  // [K]: the sums of mass over words
  double decay;
  double eta;
  const float* word_eta = nullptr;           // [V], if each word has an eta of its own; `eta` is their mean
  const float* inherited = nullptr;          // like `mass`, if there are counts that never age
  const double* inherited_totals = nullptr;  // like `totals`
  Index terms = mass.extents[0];             // V; more if the rows are those of some words alone

  constexpr Index size() const { return totals.size(); }
  /// The sum of lambda[k, v] over words.
  constexpr double lambda_total(Index k) const {
    return eta * terms + decay * totals[k] + (inherited != nullptr ? inherited_totals[k] : 0);
  }
  constexpr float eta_of(Index word) const {
    return word_eta != nullptr ? word_eta[word] : static_cast<float>(eta);
  }
  /// May be null.
  constexpr const float* inherited_row(Index word) const {
    return inherited != nullptr ? inherited + word * mass.extents[1] : nullptr;
  }

  bool operator==(const Topics&) const = default;
};

enum class WordWeighting {
  posterior_mean,  // lambda[k, v] / sum over v of lambda[k, v]
  expected_log,    // exp(digamma(lambda[k, v]) - digamma(sum over v of lambda[k, v]))
};

/// The weight in topic k of word v, in row j = row_of_word[v], is rows[j, k] * exp(log_scales[j]).
struct WordWeights {
  View<float, 2> rows;             // [J, float_row_length(K)]
  View<float> log_scales;          // [J]
  View<std::int32_t> row_of_word;  // [V], meaningful for the J listed words alone

  bool operator==(const WordWeights&) const = default;
};

/// How one document is fitted. From gamma = alpha + tokens / K, repeat
///   theta[k]  = exp(digamma(gamma[k]))
///   phi[v, k] = theta[k] weight[v, k] / sum over k of the same
///   gamma[k]  = alpha[k] + sum over v of count[v] phi[v, k]
/// until the live topics' sum of |change in gamma| is at most `tolerance + tolerance_per_token * tokens`.
/// theta is scaled to make its largest entry about 4 + max gamma; a topic that falls below `negligible_theta`
/// is dropped from the document for good.
struct DocumentFit {
  View<const float> alpha;  // [K]
  int max_iterations;
  float tolerance;
  float tolerance_per_token;
  float negligible_theta;  // at least least_weight

  bool operator==(const DocumentFit&) const = default;
};

/// A live topic of a fitted document.
struct alignas(8) Share {
  std::int32_t topic;
  float scaled_theta;  // theta * the scale of the fixed point
};

/// An entry of a fitted document. Its count in each of the document's live topics is the integer nearest to
/// (scaled_theta * weight[word, topic]) * ratio.
struct alignas(16) Posting {
  std::int32_t word;
  float ratio;  // count / sum over topics of theta * weight
  std::uint32_t first_share;
  std::uint32_t last_share;
};

/// Fitted documents in a form that is small enough to send to the owners of their words. The counts of sticks
/// are no such products, so there each entry has shares of its own, which are its scaled counts.
struct Postings {
  View<Posting> entries;        // one for each entry of the documents, in any order
  View<Share> shares;           // room for [documents, K] or [entries, sticks], taken from the front
  std::uint32_t* shares_used;   // overwritten
  bool follows_others = false;  // then `shares_used` grows instead

  bool operator==(const Postings&) const = default;
};

/// Sums over documents in fixed point: integers add exactly, so the order of addition cannot matter.
struct ExpectedCounts {
  View<std::int64_t, 2> rows;    // [J, count_row_length(K)]: scale * count * phi, rounded per document
  std::int64_t* log_likelihood;  // scale / worst_log_likelihood * log p(words | theta), rounded alike
  float scale;
  std::int64_t* flops = nullptr;  // if not null, grows by 4 for each iteration, entry and topic computed on
  View<float, 2> gamma = {};      // if it has memory, `expected_counts` also stores what `infer` would
  Postings postings = {};         // if `shares_used` is not null, these are stored and `rows` is not touched

  bool operator==(const ExpectedCounts&) const = default;
};

class CountKernels;
class PostingKernels;
class ScoringKernels;
class TableKernels;
struct Tokens;
class TopicSampler;

/// Every call is queued on the device's stream. What is computed for a document or a word depends on it
/// alone, never on its neighbours or on the number of threads.
struct TopicKernels {
  virtual ~TopicKernels() = default;

  /// Runs `calls`, which may queue the work of these kernels alone. A GPU holds that back, and replays it as
  /// one graph if it has seen the like: the same memory, with any number of words and any step size.
  virtual void as_one_step(const std::function<void()>& calls) { calls(); }

  /// Fills `weights` for the J distinct `words`. Moves 8 J K bytes.
  virtual void weigh_words(const Topics& topics, View<const std::int32_t> words, WordWeighting weighting,
                           const WordWeights& weights) = 0;

  /// The E-step: fits each document and overwrites `counts` with the sums.
  /// 4 flops per iteration, entry and live topic.
  virtual void expected_counts(const Documents& documents, const WordWeights& weights, const DocumentFit& fit,
                               const ExpectedCounts& counts) = 0;

  /// Fits each document and stores its gamma, [documents, K].
  virtual void infer(const Documents& documents, const WordWeights& weights, const DocumentFit& fit,
                     View<float, 2> gamma) = 0;

  /// The same by collapsed updates (Asuncion, Welling, Smyth and Teh, 2009). From gamma = alpha and no
  /// shares, each sweep takes the entries in their order:
  ///   share[v] ~ max(gamma - min(count[v], 1) share[v], alpha) weight[v],  gamma += count[v] (change in it)
  /// 6 flops and 12 bytes per sweep, entry and topic.
  virtual void infer_collapsed(const Documents& documents, const WordWeights& weights,
                               View<const float> alpha, int sweeps, View<float, 2> gamma) = 0;

  /// None must outlive these kernels.
  virtual std::unique_ptr<ScoringKernels> open_scoring() = 0;
  virtual std::unique_ptr<TableKernels> open_tables() = 0;
  virtual std::unique_ptr<PostingKernels> open_postings() = 0;
  virtual std::unique_ptr<CountKernels> open_counts() = 0;
  virtual std::unique_ptr<TopicSampler> open_sampler(const Tokens& tokens, Index terms, Index topics) = 0;

  /// The E-step of the hierarchical Dirichlet process: overwrites `counts` with the sums of count * phi *
  /// zeta, and `uses`, [K], with those of use_scale * zeta. The log likelihood is that of phi's normalisers.
  /// About 2 n^2 flops per iteration and entry.
  virtual void stick_counts(const Documents& documents, const WordWeights& weights, const StickFit& fit,
                            const ExpectedCounts& counts, View<std::int64_t> uses) = 0;

  /// Overwrites `sums`, [K + 1], with use_scale * alpha[k] (digamma(gamma[d, k]) - digamma(alpha[k])) summed
  /// over the documents, and then the same of the sums over k. Moves 4 K bytes a document.
  virtual void dirichlet_sums(View<const float, 2> gamma, View<const float> alpha,
                              View<std::int64_t> sums) = 0;

  /// mass[words[j], k] += gain * counts[j, k], and the totals alike. Moves 16 J K bytes.
  virtual void add_counts(View<const std::int64_t, 2> counts, View<const std::int32_t> words, double gain,
                          const Topics& topics) = 0;

  /// Multiplies mass and totals by `factor`; mass below `least_weight` becomes 0. Moves 8 V K bytes.
  virtual void rescale(const Topics& topics, double factor) = 0;
};

}  // namespace infogeo
