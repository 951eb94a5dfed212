#include "kernels/cpu/topic_simd.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/core/digamma.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/topic_simd.cpp"
#include <hwy/foreach_target.h>  // includes this file again for each target

#include "kernels/cpu/document_fit_simd.hpp"
#include "kernels/cpu/stick_fit_simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace infogeo::cpu::HWY_NAMESPACE {
namespace {

HWY_INLINE Floats load_lambda(const WordLambda& word, Index k, const TopicNormalisers& normalisers) {
  Floats prior = all(word.eta);
  if (word.inherited != nullptr) prior += hn::Load(floats, word.inherited + k);
  return hn::MulAdd(hn::Load(floats, word.mass + k), all(normalisers.lambda_decay), prior);
}

float posterior_mean_row(WordLambda word, const TopicNormalisers& shared, float* row) {
  const TopicNormalisers normalisers = shared;  // a copy cannot alias the row
  for (Index k = 0; k < normalisers.topics; k += lanes) {
    const Floats weight = load_lambda(word, k, normalisers) * hn::Load(floats, normalisers.inverse + k);
    hn::Store(hn::Max(weight, all(least_weight)), floats, row + k);
  }
  return 0;
}

float expected_log_row(WordLambda word, const TopicNormalisers& shared, float* row) {
  const TopicNormalisers normalisers = shared;
  Floats highest = all(std::numeric_limits<float>::lowest());
  for (Index k = 0; k < normalisers.topics; k += lanes) {
    const Floats exponent =
        hn::Load(floats, normalisers.decay + k) - exp_digamma_decay(load_lambda(word, k, normalisers));
    hn::Store(exponent, floats, row + k);
    highest = hn::Max(highest, exponent);
  }
  const float shift = max_of_lanes(highest);
  Floats largest = hn::Zero(floats);
  for (Index k = 0; k < normalisers.topics; k += lanes) {
    const Floats factor =
        exp_digamma_factor(load_lambda(word, k, normalisers)) * hn::Load(floats, normalisers.inverse + k);
    const Floats weight =
        factor * hn::Max(exp_of_negative(hn::Load(floats, row + k) - all(shift)), all(1e-25F));
    hn::Store(weight, floats, row + k);
    largest = hn::Max(largest, weight);
  }
  const float scale = max_of_lanes(largest);
  for (Index k = 0; k < normalisers.topics; k += lanes) {
    hn::Store(hn::Max(hn::Load(floats, row + k) * all(1 / scale), all(least_weight)), floats, row + k);
  }
  return shift + std::log(scale);
}

FittedDocument fit_document(const Documents& documents, Index d, const WordWeights& weights,
                            const DocumentFit& fit, FitScratch& scratch) {
  if (documents.offsets[d] == documents.offsets[d + 1]) return {};
  return DocumentFitter(documents, d, weights, fit, scratch).run();
}

void break_sticks(const Documents& documents, Index d, const WordWeights& weights, const StickFit& fit,
                  FitScratch& scratch, BrokenSticks& result) {
  result.count = 0;
  result.log_likelihood = 0;
  if (documents.offsets[d] < documents.offsets[d + 1])
    StickFitter(documents, d, weights, fit, scratch, result).run();
}

void fit_collapsed(const Documents& documents, Index d, const WordWeights& weights, View<const float> alpha,
                   int sweeps, FitScratch& scratch, float* gamma) {
  const Index length = round_up(alpha.size(), lanes);
  const Index first = documents.offsets[d];
  const Index entries = documents.offsets[d + 1] - first;
  float* prior = scratch.by_topic.reserve(3 * length);
  float* tokens = prior + length;  // gamma - alpha, so that a small alpha is not rounded away
  float* unscaled = tokens + length;
  std::fill(std::copy_n(alpha.data, alpha.size(), prior), unscaled, 0.0F);
  float* shares = scratch.columns.reserve(entries * length);
  std::fill_n(shares, entries * length, 0.0F);
  for (int sweep = 0; sweep < sweeps; ++sweep) {
    for (Index i = 0; i < entries; ++i) {
      const float* row = weights.rows[weights.row_of_word[documents.words[first + i]]];
      const float count = documents.unit * static_cast<float>(documents.counts[first + i]);
      float* share = shares + i * length;
      Floats sums = hn::Zero(floats);
      for (Index k = 0; k < length; k += lanes) {
        const Floats others = hn::NegMulAdd(all(std::min(count, 1.0F)), hn::Load(floats, share + k),
                                            hn::Load(floats, tokens + k));
        const Floats term =
            (hn::Max(others, hn::Zero(floats)) + hn::Load(floats, prior + k)) * hn::Load(floats, row + k);
        hn::Store(term, floats, unscaled + k);
        sums += term;
      }
      const Floats scale = all(1 / sum_of_lanes(sums));
      for (Index k = 0; k < length; k += lanes) {
        const Floats now = hn::Load(floats, unscaled + k) * scale;
        hn::Store(hn::MulAdd(all(count), now - hn::Load(floats, share + k), hn::Load(floats, tokens + k)),
                  floats, tokens + k);
        hn::Store(now, floats, share + k);
      }
    }
  }
  for (Index k = 0; k < alpha.size(); ++k) gamma[k] = prior[k] + std::max(tokens[k], 0.0F);
}

void add_count_row(const std::int64_t* counts, Index length, double gain, float* mass, std::int64_t* sums) {
  const hn::ScalableTag<double> doubles;
  const hn::RebindToSigned<decltype(doubles)> longs;
  const hn::Rebind<float, decltype(doubles)> half_floats;
  // AVX2 cannot convert 64-bit integers; one below 2^52 is the mantissa of 2^52 plus itself.
  const auto two_to_52 = hn::Set(doubles, 0x1p52);
  for (Index k = 0; k < length; k += static_cast<Index>(hn::Lanes(doubles))) {
    const auto count = hn::Load(longs, counts + k);
    hn::Store(hn::Load(longs, sums + k) + count, longs, sums + k);
    const auto added = (hn::Or(hn::BitCast(doubles, count), two_to_52) - two_to_52) * hn::Set(doubles, gain);
    hn::Store(hn::Load(half_floats, mass + k) + hn::DemoteTo(half_floats, added), half_floats, mass + k);
  }
}

void rescale(float* mass, Index size, float factor) {
  for (Index i = 0; i < size; i += lanes) {
    const Floats scaled = hn::Load(floats, mass + i) * all(factor);
    hn::Store(hn::IfThenZeroElse(scaled < all(least_weight), scaled), floats, mass + i);
  }
}

TopicSimd topic_simd() {
  return {posterior_mean_row, expected_log_row, fit_document, fit_collapsed,
          break_sticks,       add_count_row,    rescale};
}

}  // namespace

}  // namespace infogeo::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infogeo::cpu {

HWY_EXPORT(topic_simd);
TopicSimd dispatch_topic_simd() { return HWY_DYNAMIC_DISPATCH(topic_simd)(); }

}  // namespace infogeo::cpu
#endif
