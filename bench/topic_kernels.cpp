// The speed of each topic kernel.

#include <benchmark/benchmark.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "bench/kernels.hpp"
#include "kernels/core/buffer.hpp"
#include "kernels/core/random.hpp"
#include "kernels/topics.hpp"

namespace infogeo {
namespace {

constexpr Index terms = 7700;

/// Topics that follow Zipf's law, and a batch drawn from them: a step in the middle of training.
struct HostBatch {
  HostBatch(Index topics, Index documents, Index length)
      : mass(terms * float_row_length(topics)), totals(topics) {
    Random random(0, RandomUse::planted_topics, 0);
    std::vector<std::vector<std::int32_t>> word_of_rank(topics, std::vector<std::int32_t>(terms));
    for (Index k = 0; k < topics; ++k) {
      std::iota(word_of_rank[k].begin(), word_of_rank[k].end(), 0);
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
      for (Index token = 0; token < length; ++token) {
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

  std::vector<float> mass;
  std::vector<double> totals;
  std::vector<Index> offsets{0};
  std::vector<std::int32_t> words;
  std::vector<std::int32_t> counts;
};

std::vector<std::int32_t> every_word() {
  std::vector<std::int32_t> words(terms);
  std::iota(words.begin(), words.end(), 0);
  return words;
}

class Step {
 public:
  Step(Device& device, Index topics, Index documents, Index length)
      : device_(device),
        count_(topics),
        scale_(fixed_point_scale(documents * length)),
        host_(topics, documents, length),
        mass_(device, host_.mass),
        totals_(device, host_.totals),
        offsets_(device, host_.offsets),
        words_(device, host_.words),
        counts_(device, host_.counts),
        listed_(device, every_word()),
        alpha_(device, std::vector(topics, 1.0F / static_cast<float>(topics))),
        rows_(device, terms * float_row_length(topics)),
        log_scales_(device, terms),
        row_of_word_(device, terms),
        sums_(device, terms * count_row_length(topics) + 1),
        gamma_(device, documents * topics),
        log_corpus_weights_(device, std::vector(topics, -std::log(static_cast<float>(topics)))),
        uses_(device, topics) {
    weigh_words();
    expected_counts();
    device.topics().infer(batch(), weights(), {alpha_.view(), 100, 0, 0.002F, 1e-3F}, gamma_.matrix(topics));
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

 private:
  void fit(const DocumentFit& how) { device_.topics().expected_counts(batch(), weights(), how, counts()); }
  Documents batch() const { return {offsets_.view(), words_.view(), counts_.view(), host_.offsets.data()}; }
  ExpectedCounts counts() const { return {sums(), sums().data + sums().size(), scale_}; }
  Topics table() const { return {mass_.matrix(float_row_length(count_)), totals_.view(), 1, 0.01}; }
  WordWeights weights() const {
    return {rows_.matrix(float_row_length(count_)), log_scales_.view(), row_of_word_.view()};
  }
  View<std::int64_t, 2> sums() const { return sums_.matrix(count_row_length(count_)); }

  Device& device_;
  Index count_;
  float scale_;
  HostBatch host_;
  Buffer<float> mass_;
  Buffer<double> totals_;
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

/// The arguments are K, the documents and their length. A kernel that moves no fixed number of bytes for each
/// word and topic is measured in documents.
void time_kernel(benchmark::State& state, Device* device, void (Step::*kernel)(), Index bytes_per_cell) {
  Step step(*device, state.range(0), state.range(1), state.range(2));
  device->synchronize();
  while (state.KeepRunning()) {
    (step.*kernel)();
    device->synchronize();
  }
  if (bytes_per_cell > 0) {
    state.SetBytesProcessed(state.iterations() * terms * state.range(0) * bytes_per_cell);
  } else {
    state.SetItemsProcessed(state.iterations() * state.range(1));
  }
  state.SetLabel(device->name());
}

}  // namespace

void register_topic_kernels(Device& device) {
  const auto add = [&](const std::string& name, void (Step::*kernel)(), Index bytes_per_cell) {
    return benchmark::RegisterBenchmark((device.kind() + "/" + name).c_str(), time_kernel, &device, kernel,
                                        bytes_per_cell)
        ->ArgNames({"topics", "documents", "length"})
        ->UseRealTime()
        ->Unit(benchmark::kMillisecond);
  };
  const Index batch = device.is_host() ? 2048 : 16384;
  add("expected_counts", &Step::expected_counts, 0)
      ->Args({100, batch, 127})
      ->Args({100, batch, 12})
      ->Args({100, batch / 16, 5000})
      ->Args({256, batch, 127})
      ->Args({1024, batch / 4, 127});
  add("expected_counts_20_iterations", &Step::expected_counts_20_iterations, 0)->Args({100, batch, 127});
  add("stick_counts", &Step::stick_counts, 0)->Args({300, batch, 127})->Args({300, batch / 16, 5000});
  add("weigh_words", &Step::weigh_words, 8)->Args({100, 256, 127})->Args({1024, 256, 127});
  add("add_counts", &Step::add_counts, 16)->Args({100, 256, 127})->Args({1024, 256, 127});
}

}  // namespace infogeo
