#pragma once

// A step in the middle of training, for timing the topic kernels one by one.

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "kernels/core/buffer.hpp"
#include "kernels/core/host_buffer.hpp"
#include "kernels/core/random.hpp"
#include "kernels/topics.hpp"

namespace infogeo {

/// Topics that follow Zipf's law, and a batch drawn from them. `spread` is the standard deviation of a log
/// length.
struct HostBatch {
  HostBatch(Index topics, Index terms, Index documents, Index length, double spread = 0)
      : every_word(terms), mass(terms * float_row_length(topics)), totals(topics) {
    std::iota(every_word.begin(), every_word.end(), 0);
    Random random(0, RandomUse::planted_topics, 0);
    std::vector<std::vector<std::int32_t>> word_of_rank(topics, every_word);
    for (Index k = 0; k < topics; ++k) {
      shuffle(word_of_rank[k], Random(0, RandomUse::planted_topics, k + 1));
      for (Index rank = 0; rank < terms; ++rank) {
        totals[k] += mass[word_of_rank[k][rank] * float_row_length(topics) + k] =
            1e4F / static_cast<float>(rank + 1);
      }
    }
    for (Index d = 0; d < documents; ++d) {
      const Index used[] = {random.below(topics), random.below(topics), random.below(topics),
                            random.below(topics)};
      std::map<std::int32_t, std::int32_t> bag;
      const double relative_length = log_normal(Random(0, RandomUse::planted_lengths, d), spread);
      for (Index left = std::llround(length * relative_length); left > 0; --left) {
        const auto rank = static_cast<Index>(std::pow(terms, std::pow(random.uniform(), 1.3))) - 1;
        ++bag[word_of_rank[used[random.below(4)]][rank]];
      }
      for (const auto& [word, count] : bag) {
        words.push_back(word);
        counts.push_back(count);
      }
      offsets.push_back(std::ssize(words));
    }
  }

  Index topics() const { return std::ssize(totals); }
  Index terms() const { return std::ssize(every_word); }
  Index documents() const { return std::ssize(offsets) - 1; }

  std::vector<std::int32_t> every_word;
  std::vector<float> mass;
  std::vector<double> totals;
  std::vector<Index> offsets{0};
  std::vector<std::int32_t> words;
  std::vector<std::int32_t> counts;
};

class Step {
 public:
  Step(Device& device, const HostBatch& host)
      : device_(device),
        count_(host.topics()),
        scale_(fixed_point_scale(std::reduce(host.counts.begin(), host.counts.end(), Index{0}))),
        host_(host),
        mass_(device, host_.mass),
        totals_(device, host_.totals),
        host_offsets_(device),
        offsets_(device, host_.offsets),
        words_(device, host_.words),
        counts_(device, host_.counts),
        listed_(device, host.every_word),
        alpha_(device, std::vector(count_, 1.0F / static_cast<float>(count_))),
        rows_(device, host.terms() * float_row_length(count_)),
        log_scales_(device, host.terms()),
        row_of_word_(device, host.terms()),
        sums_(device, host.terms() * count_row_length(count_) + 1),
        gamma_(device, host.documents() * count_),
        log_corpus_weights_(device, std::vector(count_, -std::log(static_cast<float>(count_)))),
        uses_(device, count_) {
    std::ranges::copy(host.offsets, host_offsets_.resize(std::ssize(host.offsets)).begin());
    weigh_words();
    expected_counts();
    device.topics().infer(batch(), weights(), {alpha_.view(), 100, 0, 0.002F, 1e-3F}, gamma_.matrix(count_));
  }

  void weigh_words() {
    device_.topics().weigh_words(table(), listed_.view(), WordWeighting::posterior_mean, weights());
  }
  void expected_counts() { fit({alpha_.view(), 100, 0, 0.002F, 1e-3F}); }
  /// For comparison with dense products, which cannot stop early.
  void expected_counts_20_iterations() { fit({alpha_.view(), 20, -1, 0, least_weight}); }
  void stick_counts() {
    device_.topics().stick_counts(
        batch(), weights(),
        {gamma_.matrix(count_), alpha_.view(), log_corpus_weights_.view(), 20, 1, 0.5F, 100, 0.002F},
        counts(), uses_.view());
  }
  void add_counts() { device_.topics().add_counts(sums(), listed_.view(), 1e-6 / scale_, table()); }

  const Buffer<float>& word_weights() const { return rows_; }
  const Buffer<std::int64_t>& counted() const { return sums_; }
  const Buffer<float>& mass() const { return mass_; }

 private:
  void fit(const DocumentFit& how) { device_.topics().expected_counts(batch(), weights(), how, counts()); }
  Documents batch() const {
    return {offsets_.view(), words_.view(), counts_.view(), host_offsets_.values().data()};
  }
  ExpectedCounts counts() const { return {sums(), sums().data + sums().size(), scale_}; }
  Topics table() const { return {mass_.matrix(float_row_length(count_)), totals_.view(), 1, 0.01}; }
  WordWeights weights() const {
    return {rows_.matrix(float_row_length(count_)), log_scales_.view(), row_of_word_.view()};
  }
  View<std::int64_t, 2> sums() const { return sums_.matrix(count_row_length(count_)); }

  Device& device_;
  Index count_;
  float scale_;
  const HostBatch& host_;
  Buffer<float> mass_;
  Buffer<double> totals_;
  HostBuffer<Index> host_offsets_;
  Buffer<Index> offsets_;
  Buffer<std::int32_t> words_;
  Buffer<std::int32_t> counts_;
  Buffer<std::int32_t> listed_;
  Buffer<float> alpha_;
  Buffer<float> rows_;
  Buffer<float> log_scales_;
  Buffer<std::int32_t> row_of_word_;
  Buffer<std::int64_t> sums_;
  Buffer<float> gamma_;
  Buffer<float> log_corpus_weights_;
  Buffer<std::int64_t> uses_;
};

}  // namespace infogeo
