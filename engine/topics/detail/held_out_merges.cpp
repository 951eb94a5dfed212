#include "engine/topics/detail/held_out_merges.hpp"

#include <numeric>

#include "engine/topics/detail/inferrer.hpp"
#include "kernels/core/parallel.hpp"
#include "kernels/cpu_device.hpp"

namespace infogeo::topics {
namespace {

/// Each document twice: with every second of its words, and with the others.
DocumentSet both_halves(const Tokens& tokens) {
  DocumentSet halves;
  for (Index d = 0; d < tokens.documents(); ++d) {
    for (const int half : {0, 1}) {
      int turn = 0;
      for (Index i = tokens.offsets[d]; i < tokens.offsets[d + 1]; ++i) {
        const bool is_new = i == tokens.offsets[d] || tokens.words[i] != tokens.words[i - 1];
        turn ^= is_new ? 1 : 0;
        if (turn != half) continue;
        if (is_new) halves.add_entry(tokens.words[i], 0);
        ++halves.counts.back();
      }
      halves.end_document();
    }
  }
  return halves;
}

}  // namespace

void rescore_on(const Tokens& held_out, std::vector<TopicPair>& merges, const Tokens& sample, Index terms,
                std::span<const double> alpha, std::span<const float> eta, const std::string& simd_level,
                int threads) {
  const Index topics = std::ssize(alpha);
  const DocumentSet halves = both_halves(held_out);
  std::vector<std::int32_t> row_of_word(terms, -1);
  std::vector<float> etas;
  for (const std::int32_t word : halves.words) {
    if (row_of_word[word] >= 0) continue;
    row_of_word[word] = static_cast<std::int32_t>(etas.size());
    etas.push_back(eta[word]);
  }
  const std::unique_ptr<Device> host = cpu::open_device(threads, simd_level);
  const Buffer<float> memory(*host, std::vector<float>(etas.size() * float_row_length(topics)));
  const View<float, 2> weights = memory.matrix(float_row_length(topics));
  const double prior = std::accumulate(eta.begin(), eta.end(), 0.0);
  std::vector<double> totals(topics, prior);
  for (std::size_t i = 0; i < sample.words.size(); ++i) {
    ++totals[sample.topics[i]];
    if (const Index row = row_of_word[sample.words[i]]; row >= 0) ++weights[row][sample.topics[i]];
  }
  for (Index row = 0; row < std::ssize(etas); ++row) {
    for (Index k = 0; k < topics; ++k)
      weights[row][k] = static_cast<float>((weights[row][k] + etas[row]) / totals[k]);
  }

  const std::vector<float> priors(alpha.begin(), alpha.end());
  std::vector<float> fitted(halves.size() * topics);
  const View<float, 2> gamma{fitted.data(), {halves.size(), topics}};
  const Index entries = std::ssize(halves.words);
  host->topics().infer_collapsed({{halves.offsets.data(), {halves.size() + 1}},
                                  {halves.words.data(), {entries}},
                                  {halves.counts.data(), {entries}},
                                  halves.offsets.data()},
                                 {weights, {}, {row_of_word.data(), {terms}}}, {priors.data(), {topics}},
                                 collapsed_sweeps, gamma);
  std::vector<double> predicted(entries);  // by the other half
  parallel_for(threads, halves.size(), 16, [&](Index first, Index last, int /*thread*/) {
    for (Index d = first; d < last; ++d) {
      for (Index i = halves.offsets[d]; i < halves.offsets[d + 1]; ++i)
        predicted[i] = std::inner_product(gamma[d ^ 1], gamma[d ^ 1] + topics,
                                          weights[row_of_word[halves.words[i]]], 0.0);
    }
  });

  parallel_for(threads, std::ssize(merges), 1, [&](Index m, Index /*next*/, int /*thread*/) {
    const Index a = merges[m].smaller;
    const Index b = merges[m].larger;
    double nats = 0;
    for (Index d = 0; d < halves.size(); ++d) {
      const float* theta = gamma[d ^ 1];
      if (theta[a] + theta[b] < priors[a] + priors[b] + 0.1F) continue;  // then the union predicts alike
      for (Index i = halves.offsets[d]; i < halves.offsets[d + 1]; ++i) {
        const Index row = row_of_word[halves.words[i]];
        const double in_a = weights[row][a];
        const double in_b = weights[row][b];
        const double in_union =
            (in_a * totals[a] + in_b * totals[b] - etas[row]) / (totals[a] + totals[b] - prior);
        const double rest = std::max(predicted[i] - theta[a] * in_a - theta[b] * in_b, 0.0);
        nats += halves.counts[i] * std::log(predicted[i] / (rest + (theta[a] + theta[b]) * in_union));
      }
    }
    merges[m].held_out_nats = nats;
  });
  // Twins first, since a topic is in one merge at most.
  std::ranges::stable_sort(
      merges, {}, [](const TopicPair& pair) { return std::pair(!pair.are_twins, pair.held_out_nats); });
}

}  // namespace infogeo::topics
