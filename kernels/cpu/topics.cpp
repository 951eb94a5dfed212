#include "kernels/cpu/topics.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numeric>
#include <vector>

#include "kernels/core/digamma.hpp"
#include "kernels/core/for_each_above.hpp"
#include "kernels/core/parallel.hpp"
#include "kernels/core/prefetch.hpp"
#include "kernels/cpu/count_cells.hpp"
#include "kernels/cpu/count_collector.hpp"
#include "kernels/cpu/postings.hpp"
#include "kernels/cpu/sampler.hpp"
#include "kernels/cpu/scoring.hpp"
#include "kernels/cpu/stick_counter.hpp"
#include "kernels/cpu/topic_tables.hpp"
#include "kernels/cpu/word_weigher.hpp"

namespace infogeo::cpu {
namespace {

constexpr Index documents_per_piece = 8;

/// About 64 KiB of a row-wise pass.
Index rows_per_piece(Index topics) { return ceil_div(16384, topics); }

void store_gamma(const FittedDocument& fitted, const DocumentFit& fit, float* gamma) {
  std::copy_n(fit.alpha.data, fit.alpha.size(), gamma);
  for (Index a = 0; a < fitted.live; ++a) gamma[fitted.topics[a]] = fitted.gamma[a];
}

void post(const FittedDocument& fitted, const Documents& documents, Index d, const ExpectedCounts& counts) {
  const Postings& postings = counts.postings;
  const auto live = static_cast<std::uint32_t>(fitted.live);
  const std::uint32_t first =
      std::atomic_ref(*postings.shares_used).fetch_add(live, std::memory_order_relaxed);
  for (Index a = 0; a < live; ++a)
    postings.shares[first + a] = {fitted.topics[a], fitted.theta[a] * counts.scale};
  const float* ratio = fitted.ratios;
  for (Index i = documents.offsets[d]; i < documents.offsets[d + 1]; ++i)
    postings.entries[i] = {documents.words[i], *ratio++, first, first + live};
}

class CpuTopicKernels final : public TopicKernels {
 public:
  explicit CpuTopicKernels(int threads)
      : threads_(threads), workers_(threads), collector_(threads), stick_counter_(threads, simd_) {}

  void weigh_words(const Topics& topics, View<const std::int32_t> words, WordWeighting weighting,
                   const WordWeights& weights) override {
    const WordWeigher weigher(topics, weighting, simd_, normalisers_);
    parallel_for(threads_, words.size(), rows_per_piece(topics.size()), [&](Index first, Index last, int) {
      for (Index row = first; row < last; ++row) {
        if (const Index ahead = row + 4; ahead < words.size()) {
          prefetch(topics.mass[words[ahead]], std::min<Index>(topics.size(), 256));
          prefetch(weights.rows[ahead], std::min<Index>(topics.size(), 256));
        }
        const std::int32_t word = words[row];
        weights.row_of_word[word] = static_cast<std::int32_t>(row);
        weights.log_scales[row] = weigher.weigh(word, weights.rows[row]);
      }
    });
  }

  void expected_counts(const Documents& documents, const WordWeights& weights, const DocumentFit& fit,
                       const ExpectedCounts& counts) override {
    for (Worker& worker : workers_) worker.log_likelihood = worker.flops = 0;
    const auto fit_range = [&](Index start, Index end, const auto& keep) {
      parallel_for(threads_, end - start, documents_per_piece, [&](Index first, Index last, int thread) {
        Worker& worker = workers_[thread];
        for (Index d = start + first; d < start + last; ++d) {
          const FittedDocument fitted = simd_.fit_document(documents, d, weights, fit, worker.scratch);
          keep(d, fitted, thread);
          if (counts.gamma.data != nullptr) store_gamma(fitted, fit, counts.gamma[d]);
          worker.log_likelihood += std::llrint(fitted.log_likelihood * (counts.scale / worst_log_likelihood));
          worker.flops += fitted.flops;
        }
      });
    };
    if (counts.postings.shares_used != nullptr) {
      if (!counts.postings.follows_others) *counts.postings.shares_used = 0;
      fit_range(0, documents.size(), [&](Index d, const FittedDocument& fitted, int /*thread*/) {
        post(fitted, documents, d, counts);
      });
    } else {
      Index start = 0;
      do {
        const Index end = end_of_round(documents, start, fit.alpha.size());
        collector_.start(documents, start, end, weights);
        fit_range(start, end, [&](Index d, const FittedDocument& fitted, int thread) {
          collector_.keep(d, fitted, counts.scale, thread);
        });
        collector_.finish(counts.rows, start == 0);
        start = end;
      } while (start < documents.size());
    }
    *counts.log_likelihood = 0;
    for (const Worker& worker : workers_) {
      *counts.log_likelihood += worker.log_likelihood;
      if (counts.flops != nullptr) *counts.flops += worker.flops;
    }
  }

  void infer(const Documents& documents, const WordWeights& weights, const DocumentFit& fit,
             View<float, 2> gamma) override {
    parallel_for(threads_, documents.size(), documents_per_piece, [&](Index first, Index last, int thread) {
      for (Index d = first; d < last; ++d) {
        store_gamma(simd_.fit_document(documents, d, weights, fit, workers_[thread].scratch), fit, gamma[d]);
      }
    });
  }

  void infer_collapsed(const Documents& documents, const WordWeights& weights, View<const float> alpha,
                       int sweeps, View<float, 2> gamma) override {
    parallel_for(threads_, documents.size(), documents_per_piece, [&](Index first, Index last, int thread) {
      for (Index d = first; d < last; ++d)
        simd_.fit_collapsed(documents, d, weights, alpha, sweeps, workers_[thread].scratch, gamma[d]);
    });
  }

  std::unique_ptr<ScoringKernels> open_scoring() override { return open_scoring_kernels(threads_); }
  std::unique_ptr<TableKernels> open_tables() override { return open_table_kernels(threads_); }
  std::unique_ptr<CountKernels> open_counts() override { return open_count_kernels(threads_, sampler_simd_); }
  std::unique_ptr<PostingKernels> open_postings() override { return open_posting_kernels(threads_, simd_); }

  std::unique_ptr<TopicSampler> open_sampler(const Tokens& tokens, Index terms, Index topics) override {
    return open_topic_sampler(tokens, terms, topics, threads_, sampler_simd_);
  }

  void stick_counts(const Documents& documents, const WordWeights& weights, const StickFit& fit,
                    const ExpectedCounts& counts, View<std::int64_t> uses) override {
    stick_counter_.count(documents, weights, fit, counts, uses);
  }

  void dirichlet_sums(View<const float, 2> gamma, View<const float> alpha, View<std::int64_t> sums) override {
    const Index count = alpha.size();
    const auto prior = static_cast<float>(std::accumulate(alpha.data, alpha.data + count, 0.0));
    for (Worker& worker : workers_) std::fill_n(worker.topic_sums.reserve(count + 1), count + 1, 0);
    parallel_for(threads_, gamma.extents[0], rows_per_piece(count), [&](Index first, Index last, int thread) {
      std::int64_t* mine = workers_[thread].topic_sums.data();
      for (Index d = first; d < last; ++d) {
        float tokens = 0;
        for_each_above(
            gamma[d], count, [&](Index k) { return alpha[k]; },
            [&](Index k) {
              tokens += gamma[d][k] - alpha[k];
              mine[k] += std::llrint(alpha[k] * digamma_rise(alpha[k], gamma[d][k]) * use_scale);
            });
        if (tokens > 0) mine[count] += std::llrint(prior * digamma_rise(prior, prior + tokens) * use_scale);
      }
    });
    for (Index k = 0; k <= count; ++k) sums[k] = sum_over_workers(k);
  }

  void add_counts(View<const std::int64_t, 2> counts, View<const std::int32_t> words, double gain,
                  const Topics& topics) override {
    const Index length = counts.extents[1];
    for (Worker& worker : workers_) std::fill_n(worker.topic_sums.reserve(length), length, 0);
    parallel_for(threads_, words.size(), rows_per_piece(length), [&](Index first, Index last, int thread) {
      std::int64_t* sums = workers_[thread].topic_sums.data();
      for (Index row = first; row < last; ++row) {
        simd_.add_count_row(counts[row], length, gain, topics.mass[words[row]], sums);
      }
    });
    for (Index k = 0; k < topics.size(); ++k)
      topics.totals[k] += gain * static_cast<double>(sum_over_workers(k));
  }

  void rescale(const Topics& topics, double factor) override {
    parallel_for(threads_, topics.mass.size(), 16384, [&](Index first, Index last, int) {
      simd_.rescale(topics.mass.data + first, last - first, static_cast<float>(factor));
    });
    for (Index k = 0; k < topics.size(); ++k) topics.totals[k] *= factor;
  }

 private:
  struct alignas(64) Worker {
    FitScratch scratch;
    Scratch<std::int64_t> topic_sums;
    std::int64_t log_likelihood = 0;
    std::int64_t flops = 0;
  };

  std::int64_t sum_over_workers(Index k) const {
    std::int64_t sum = 0;
    for (const Worker& worker : workers_) sum += worker.topic_sums.data()[k];
    return sum;
  }

  /// A large batch is collected in rounds, which bounds the scratch memory and its 32-bit positions.
  static Index end_of_round(const Documents& documents, Index start, Index topics) {
    constexpr Index most_entries = Index{1} << 21;
    constexpr Index most_shares = Index{1} << 23;
    if (start == documents.size()) return start;
    const Index* offsets = documents.offsets.data;
    const Index limit = std::min(documents.size(), start + most_shares / topics);
    return std::lower_bound(offsets + start + 1, offsets + limit, offsets[start] + most_entries) - offsets;
  }

  int threads_;
  TopicSimd simd_ = dispatch_topic_simd();
  SamplerSimd sampler_simd_ = dispatch_sampler_simd();
  std::vector<Worker> workers_;
  CountCollector collector_;
  StickCounter stick_counter_;
  Scratch<float> normalisers_;
};

}  // namespace

std::unique_ptr<TopicKernels> make_topic_kernels(int threads) {
  return std::make_unique<CpuTopicKernels>(threads);
}

}  // namespace infogeo::cpu
