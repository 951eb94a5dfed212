// Fits one document, as DocumentFit describes. Included once per SIMD target.
//
// A fit starts wide: it reads each word's row of K weights in place, with lanes across topics. Most topics
// drop out within a few iterations. The survivors' weights are then copied into columns and the fit goes on
// narrow, with lanes across words, in the L1 cache, where dropping a topic is dropping a pointer.

#if defined(INFOGEO_DOCUMENT_FIT_SIMD) == defined(HWY_TARGET_TOGGLE)
#ifdef INFOGEO_DOCUMENT_FIT_SIMD
#undef INFOGEO_DOCUMENT_FIT_SIMD
#else
#define INFOGEO_DOCUMENT_FIT_SIMD
#endif

#include <algorithm>
#include <bit>
#include <cmath>

#include "kernels/cpu/digamma_simd.hpp"
#include "kernels/cpu/topic_simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace infogeo::cpu::HWY_NAMESPACE {

class DocumentFitter {
 public:
  DocumentFitter(const Documents& documents, Index d, const WordWeights& weights, const DocumentFit& fit,
                 FitScratch& scratch)
      : fit_(fit),
        scratch_(scratch),
        entries_(documents.offsets[d + 1] - documents.offsets[d]),
        padded_entries_(round_up(entries_, entry_padding)),
        width_(fit.alpha.size()) {
    lay_out_scratch();
    load_entries(documents, documents.offsets[d], weights);
    start_gamma();
  }

  FittedDocument run() {
    const float tolerance = fit_.tolerance + fit_.tolerance_per_token * tokens_;
    Index flops = 0;
    for (int iteration = 0; iteration < fit_.max_iterations; ++iteration) {
      const Index live = update_theta();
      if (narrow_) {
        if (live < width_) drop_dead_topics();
      } else if (worth_narrowing(live)) {
        drop_dead_topics();
        copy_columns();
      }
      narrow_ ? sweep_columns() : sweep_rows();
      flops += 4 * entries_ * width_;
      if (update_gamma() <= tolerance) break;
    }
    if (!narrow_) drop_dead_topics();
    return {width_, topics_, theta_, gamma_, ratios_, log_likelihood(), flops};
  }

 private:
  static constexpr Index entry_padding = std::max<Index>(lanes, 4);
  // Words per tile: their weights stay in cache between the two products, and long sums get a second level.
  static constexpr Index row_tile = 32;
  static constexpr Index column_tile = 512;
  static constexpr Index most_column_floats = Index{1} << 22;

  Index padded_width() const { return round_up(width_, lanes); }

  void lay_out_scratch() {
    const Index by_topic = float_row_length(width_) + 16;
    alpha_ = scratch_.by_topic.reserve(5 * by_topic);
    gamma_ = alpha_ + by_topic;
    theta_ = gamma_ + by_topic;
    gain_ = theta_ + by_topic;
    tile_gain_ = gain_ + by_topic;
    topics_ = scratch_.topic_ids.reserve(by_topic);
    columns_ = scratch_.column_starts.reserve(by_topic);
    counts_ = scratch_.by_word.reserve(3 * padded_entries_);
    norms_ = counts_ + padded_entries_;
    ratios_ = norms_ + padded_entries_;
    rows_ = scratch_.row_starts.reserve(padded_entries_);
  }

  /// The padding repeats the first word with a count of 0, so it is harmless in every formula.
  void load_entries(const Documents& documents, Index first, const WordWeights& weights) {
    std::int64_t tokens = 0;
    double log_scale = 0;
    for (Index i = 0; i < entries_; ++i) {
      const std::int32_t row = weights.row_of_word[documents.words[first + i]];
      const std::int32_t count = documents.counts[first + i];
      rows_[i] = weights.rows[row];
      counts_[i] = static_cast<float>(count) * documents.unit;
      tokens += count;
      log_scale += counts_[i] * weights.log_scales[row];
    }
    for (Index i = entries_; i < padded_entries_; ++i) {
      rows_[i] = rows_[0];
      counts_[i] = 0;
    }
    tokens_ = static_cast<float>(tokens) * documents.unit;
    log_scale_ = static_cast<float>(log_scale);
  }

  void start_gamma() {
    std::copy_n(fit_.alpha.data, width_, alpha_);
    const hn::RebindToSigned<FloatTag> ints;
    const Floats share = all(tokens_ / static_cast<float>(width_));
    std::fill(alpha_ + width_, alpha_ + padded_width(), 0.0F);
    for (Index k = 0; k < width_; k += lanes) {
      hn::Store(hn::Load(floats, alpha_ + k) + share, floats, gamma_ + k);
      hn::Store(all(1), floats, theta_ + k);
      hn::Store(hn::Iota(ints, static_cast<std::int32_t>(k)), ints, topics_ + k);
    }
    clear_padding();
    Floats largest = hn::Zero(floats);
    for (Index k = 0; k < width_; k += lanes) largest = hn::Max(largest, hn::Load(floats, gamma_ + k));
    largest_gamma_ = max_of_lanes(largest);
  }

  /// Lanes past the last topic hold a dead topic whose gamma never changes.
  void clear_padding() {
    for (float* values : {alpha_, gamma_}) hn::StoreU(all(least_weight), floats, values + width_);
    for (float* values : {theta_, gain_}) hn::StoreU(hn::Zero(floats), floats, values + width_);
  }

  /// Returns the number of live topics.
  Index update_theta() {
    const Floats shift = exp_digamma_decay(all(largest_gamma_));
    Index live = 0;
    for (Index k = 0; k < width_; k += lanes) {
      const Floats gamma = hn::Load(floats, gamma_ + k);
      const Floats theta = exp_digamma_factor(gamma) * exp_of_negative(shift - exp_digamma_decay(gamma));
      const auto alive = hn::And(theta >= all(fit_.negligible_theta), hn::Load(floats, theta_ + k) > all(0));
      hn::Store(hn::IfThenElseZero(alive, theta), floats, theta_ + k);
      live += static_cast<Index>(hn::CountTrue(floats, alive));
    }
    return live;
  }

  /// Returns the summed change.
  float update_gamma() {
    Floats change = hn::Zero(floats);
    Floats largest = hn::Zero(floats);
    for (Index k = 0; k < width_; k += lanes) {
      const Floats theta = hn::Load(floats, theta_ + k);
      const Floats gamma = hn::MulAdd(theta, hn::Load(floats, gain_ + k), hn::Load(floats, alpha_ + k));
      change += hn::IfThenElseZero(theta > all(0), hn::AbsDiff(gamma, hn::Load(floats, gamma_ + k)));
      largest = hn::Max(largest, gamma);
      hn::Store(gamma, floats, gamma_ + k);
    }
    largest_gamma_ = max_of_lanes(largest);
    return sum_of_lanes(change);
  }

  bool worth_narrowing(Index live) const {
    return live <= std::max<Index>(16, width_ * 2 / 5) && live * padded_entries_ <= most_column_floats;
  }

  void drop_dead_topics() {
    Index kept = 0;
    for (Index first = 0; first < width_; first += lanes) {
      std::uint64_t alive = 0;
      hn::StoreMaskBits(floats, hn::Load(floats, theta_ + first) > all(0),
                        reinterpret_cast<std::uint8_t*>(&alive));
      for (; alive != 0; alive &= alive - 1, ++kept) {
        const Index k = first + std::countr_zero(alive);
        topics_[kept] = topics_[k];
        columns_[kept] = columns_[k];
        alpha_[kept] = alpha_[k];
        gamma_[kept] = gamma_[k];
        theta_[kept] = theta_[k];
      }
    }
    width_ = kept;
    clear_padding();
  }

  void copy_columns() {
    float* storage = scratch_.columns.reserve(width_ * padded_entries_);
    for (Index i = 0; i < padded_entries_; i += 4) {
      const float* const* rows = rows_ + i;
      const float* four[4] = {rows[0], rows[1], rows[2], rows[3]};
      float* to = storage + i;
      for (Index a = 0; a < width_; ++a, to += padded_entries_) {
        const std::int32_t k = topics_[a];
#pragma GCC unroll 4
        for (int r = 0; r < 4; ++r) to[r] = four[r][k];
      }
    }
    for (Index a = 0; a < width_; ++a) columns_[a] = storage + a * padded_entries_;
    std::fill_n(columns_ + width_, 4, storage);  // dot_rows works in fours
    narrow_ = true;
  }

  void divide_counts(Index first, Index last) {
    for (Index i = first; i < last; i += lanes) {
      hn::Store(hn::Load(floats, counts_ + i) / hn::Load(floats, norms_ + i), floats, ratios_ + i);
    }
  }

  void sweep_rows() {
    const Index length = padded_width();
    for (Index k = 0; k < length; k += lanes) hn::Store(hn::Zero(floats), floats, gain_ + k);
    for (Index first = 0; first < entries_; first += row_tile) {
      const Index last = std::min(first + row_tile, padded_entries_);
      dot_rows(rows_ + first, last - first, theta_, 0, length, norms_ + first);
      divide_counts(first, last);
      combine_rows<true>(rows_ + first, ratios_ + first, std::min(last, entries_) - first, 0, length, gain_);
    }
  }

  void sweep_columns() {
    for (Index first = 0; first < padded_entries_; first += column_tile) {
      const Index last = std::min(first + column_tile, padded_entries_);
      combine_rows<false>(columns_, theta_, width_, first, last, norms_);
      divide_counts(first, last);
      dot_rows(columns_, width_, ratios_, first, last, first == 0 ? gain_ : tile_gain_);
      for (Index a = 0; first > 0 && a < width_; ++a) gain_[a] += tile_gain_[a];
    }
  }

  float log_likelihood() const {
    Floats theta_sum = hn::Zero(floats);
    for (Index k = 0; k < width_; k += lanes) theta_sum += hn::Load(floats, theta_ + k);
    const Floats normaliser = all(1 / sum_of_lanes(theta_sum));
    double sum = log_scale_;
    for (Index i = 0; i < padded_entries_; i += lanes) {
      const Floats probability = hn::Load(floats, norms_ + i) * normaliser;
      sum += sum_of_lanes(hn::Load(floats, counts_ + i) * hn::Log(floats, probability));
    }
    return std::max(static_cast<float>(sum), -worst_log_likelihood * tokens_);
  }

  const DocumentFit& fit_;
  FitScratch& scratch_;
  Index entries_;
  Index padded_entries_;
  Index width_;  // topics in the arrays below: all of them until the fit narrows
  bool narrow_ = false;
  float tokens_ = 0;
  float log_scale_ = 0;
  float largest_gamma_ = 0;

  std::int32_t* topics_ = nullptr;
  const float** columns_ = nullptr;
  float* alpha_ = nullptr;
  float* gamma_ = nullptr;
  float* theta_ = nullptr;
  float* gain_ = nullptr;  // sum over words of ratio * weight
  float* tile_gain_ = nullptr;

  const float** rows_ = nullptr;
  float* counts_ = nullptr;
  float* norms_ = nullptr;   // sum over topics of theta * weight
  float* ratios_ = nullptr;  // count / norm
};

}  // namespace infogeo::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
