// Breaks one document's sticks, as StickFit describes. Included once per SIMD target.
// Every array is a set of columns with lanes across words, so that the softmax needs no shuffle.

#if defined(INFOGEO_STICK_FIT_SIMD) == defined(HWY_TARGET_TOGGLE)
#ifdef INFOGEO_STICK_FIT_SIMD
#undef INFOGEO_STICK_FIT_SIMD
#else
#define INFOGEO_STICK_FIT_SIMD
#endif

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "kernels/cpu/digamma_simd.hpp"
#include "kernels/cpu/topic_simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace infogeo::cpu::HWY_NAMESPACE {

class StickFitter {
 public:
  StickFitter(const Documents& documents, Index d, const WordWeights& weights, const StickFit& fit,
              FitScratch& scratch, BrokenSticks& result)
      : fit_(fit),
        result_(result),
        entries_(documents.offsets[d + 1] - documents.offsets[d]),
        length_(share_column_length(entries_)) {
    choose_topics(fit.gamma[d]);
    counts_ = scratch.columns.reserve((2 * count_ + 3) * length_);
    largest_ = counts_ + length_;
    norms_ = largest_ + length_;
    for (Index c = 0; c < count_ + 4; ++c) {  // dot_rows works in fours
      logs_[c] = norms_ + (1 + std::min(c, count_ - 1)) * length_;
      phi_[c] = logs_[c] + count_ * length_;
    }
    zeta_ = {scratch.by_topic.reserve(count_ * count_), {count_, count_}};
    std::fill_n(zeta_.data, zeta_.size(), 0.0F);
    for (Index i = 0; i < count_; ++i) zeta_[i][i] = 1;
    load_entries(documents, documents.offsets[d], weights);
  }

  void run() {
    for (int iteration = 1;; ++iteration) {
      const float change = update_phi();
      if (iteration >= fit_.max_iterations || (iteration > 1 && change <= fit_.tolerance_per_token * tokens_))
        break;
      update_zeta();
    }
    store();
  }

 private:
  using Columns = std::array<float*, max_sticks + 4>;
  using Values = std::array<float, max_sticks + 4>;

  /// An insertion sort that keeps the first of equals.
  void choose_topics(const float* gamma) {
    auto& topics = result_.topics;
    for (std::int32_t k = 0; k < fit_.alpha.size(); ++k) {
      const float size = std::max(gamma[k] - fit_.alpha[k], 0.0F);
      if (count_ > 0 && size <= sizes_[count_ - 1] && (count_ == fit_.sticks || size < fit_.least_tokens))
        continue;
      Index place = count_ < fit_.sticks ? count_++ : count_ - 1;
      for (; place > 0 && sizes_[place - 1] < size; --place) {
        sizes_[place] = sizes_[place - 1];
        topics[place] = topics[place - 1];
      }
      sizes_[place] = size;
      topics[place] = k;
    }
    while (count_ > 1 && sizes_[count_ - 1] < fit_.least_tokens) --count_;
  }

  void load_entries(const Documents& documents, Index first, const WordWeights& weights) {
    std::int64_t tokens = 0;
    for (Index v = 0; v < entries_; ++v) {
      const std::int32_t row = weights.row_of_word[documents.words[first + v]];
      counts_[v] = static_cast<float>(documents.counts[first + v]) * documents.unit;
      tokens += documents.counts[first + v];
      log_scale_ += counts_[v] * weights.log_scales[row];
      for (Index c = 0; c < count_; ++c) logs_[c][v] = weights.rows[row][result_.topics[c]];
    }
    tokens_ = static_cast<float>(tokens) * documents.unit;
    std::fill(counts_ + entries_, counts_ + length_, 0.0F);
    for (Index c = 0; c < count_; ++c) std::fill(logs_[c] + entries_, logs_[c] + length_, 1.0F);
    float* logs = logs_[0];
    for (Index v = 0; v < count_ * length_; v += lanes)
      hn::Store(hn::Log(floats, hn::Load(floats, logs + v)), floats, logs + v);
  }

  /// out = sum over j of factors[j * stride] * columns[j], of which most factors are 0.
  void combine(const Columns& columns, const float* factors, Index stride, float* out) const {
    std::array<const float*, max_sticks> used;
    Values used_factors;
    Index size = 0;
    for (Index j = 0; j < count_; ++j) {
      used[size] = columns[j];
      used_factors[size] = factors[j * stride];
      size += factors[j * stride] > 0 ? 1 : 0;
    }
    combine_rows<false>(used.data(), used_factors.data(), size, 0, length_, out);
  }

  Values log_sticks() const {
    Values later;
    later[count_ - 1] = 0;
    for (Index i = count_ - 1; i > 0; --i) later[i - 1] = later[i] + sizes_[i];
    Values logs;
    float left = 0;
    for (Index i = 0; i + 1 < count_; ++i) {
      const StickBreak parts = break_stick(sizes_[i], later[i], fit_.concentration);
      logs[i] = left + parts.taken;
      left += parts.left;
    }
    logs[count_ - 1] = left;
    return logs;
  }

  /// Leaves count * phi in the columns, and returns the summed change of the sizes.
  float update_phi() {
    const Values sticks = log_sticks();
    for (Index i = 0; i < count_; ++i) combine(logs_, zeta_[i], 1, phi_[i]);
    for (Index v = 0; v < length_; v += lanes) {
      const auto logit = [&](Index i) HWY_ATTR { return hn::Load(floats, phi_[i] + v) + all(sticks[i]); };
      Floats largest = logit(0);
      for (Index i = 1; i < count_; ++i) largest = hn::Max(largest, logit(i));
      Floats norm = hn::Zero(floats);
      for (Index i = 0; i < count_; ++i) {
        // No product with a zeta is then subnormal.
        const Floats term = hn::Exp(floats, hn::Max(logit(i) - largest, all(-40)));
        hn::Store(term, floats, phi_[i] + v);
        norm += term;
      }
      const Floats ratio = hn::Load(floats, counts_ + v) / norm;
      for (Index i = 0; i < count_; ++i)
        hn::Store(hn::Load(floats, phi_[i] + v) * ratio, floats, phi_[i] + v);
      hn::Store(largest, floats, largest_ + v);
      hn::Store(norm, floats, norms_ + v);
    }
    float change = 0;
    for (Index i = 0; i < count_; ++i) {
      Floats sum = hn::Zero(floats);
      for (Index v = 0; v < length_; v += lanes) sum += hn::Load(floats, phi_[i] + v);
      const float size = sum_of_lanes(sum);
      change += std::abs(size - sizes_[i]);
      sizes_[i] = size;
    }
    return change;
  }

  void update_zeta() {
    const float least_logit = std::log(negligible_zeta);
    for (Index i = 0; i < count_; ++i) {
      Values all_logits;
      dot_rows(logs_.data(), count_, phi_[i], 0, length_, all_logits.data());
      const std::span<float> logits(all_logits.data(), count_);
      for (Index c = 0; c < count_; ++c) logits[c] += fit_.log_corpus_weights[result_.topics[c]];
      const float largest = std::ranges::max(logits);
      float norm = 0;
      for (Index c = 0; c < count_; ++c) {
        zeta_[i][c] = logits[c] - largest < least_logit ? 0 : std::exp(logits[c] - largest);
        norm += zeta_[i][c];
      }
      for (Index c = 0; c < count_; ++c) zeta_[i][c] /= norm;
    }
  }

  void store() const {
    result_.count = count_;
    for (Index c = 0; c < count_; ++c) {
      combine(phi_, zeta_.data + c, count_, result_.shares + c * length_);
      result_.uses[c] = 0;
      for (Index i = 0; i < count_; ++i) result_.uses[c] += zeta_[i][c];
    }
    double sum = log_scale_;
    for (Index v = 0; v < length_; v += lanes) {
      const Floats log_norm = hn::Load(floats, largest_ + v) + hn::Log(floats, hn::Load(floats, norms_ + v));
      sum += sum_of_lanes(hn::Load(floats, counts_ + v) * log_norm);
    }
    result_.log_likelihood = std::max(static_cast<float>(sum), -worst_log_likelihood * tokens_);
  }

  const StickFit& fit_;
  BrokenSticks& result_;
  Index entries_;
  Index length_;     // of a column
  Index count_ = 0;  // of topics, and of sticks
  float tokens_ = 0;
  double log_scale_ = 0;
  Values sizes_{};
  View<float, 2> zeta_;
  Columns logs_{};  // of the topics' weights
  Columns phi_{};
  float* counts_ = nullptr;
  float* largest_ = nullptr;  // each word's largest logit
  float* norms_ = nullptr;
};

}  // namespace infogeo::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
