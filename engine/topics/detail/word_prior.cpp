#include "engine/topics/detail/word_prior.hpp"

#include <cmath>
#include <numeric>

#include "kernels/core/parallel.hpp"

namespace infogeo::topics {
namespace {

struct Evidence {
  std::vector<double> uses;    // of each word's eta
  std::vector<double> totals;  // of each topic's counts
};

/// Each rank takes its own words, or a piece of topics that all have. The totals are summed as integers.
Evidence weigh_evidence(const TopicTable& table, const Ageing& ageing, const std::vector<float>& eta,
                        const Runtime& runtime) {
  constexpr double unit = 0x1p-16;
  const Ranks& ranks = runtime.ranks();
  const OwnedWords& owned = table.owned();
  const Range all{0, owned.size()};
  const Range mine = owned.is_sharded ? all : all.piece(ranks.rank(), ranks.size());
  Evidence evidence{std::vector<double>(table.terms()), {}};
  std::vector by_thread(runtime.threads(), std::vector<std::int64_t>(table.topics()));
  std::vector<float> memory;
  for (const Range block : word_blocks(mine.size(), table.topics())) {
    const Range rows{mine.first + block.first, mine.first + block.last};
    const LearnedCounts counts(table.read(rows, memory).mass, table.view().decay, table.topics(), ageing);
    parallel_for(runtime.threads(), rows.size(), 16, [&](Index first, Index last, int thread) {
      for (Index row = first; row < last; ++row) {
        const Index v = owned.word_of(rows.first + row);
        counts.for_each(row, [&](Index topic, double count) {
          evidence.uses[v] += eta[v] * digamma_rise(eta[v], eta[v] + static_cast<float>(count));
          by_thread[thread][topic] += std::llrint(count / unit);
        });
      }
    });
  }
  std::vector<std::int64_t> totals(table.topics());
  for (const std::vector<std::int64_t>& part : by_thread)
    std::ranges::transform(totals, part, totals.begin(), std::plus());
  ranks.sum(totals);
  ranks.sum(evidence.uses);  // exact, since one rank has each
  for (const std::int64_t total : totals) evidence.totals.push_back(unit * static_cast<double>(total));
  return evidence;
}

}  // namespace

WordPriorStep::WordPriorStep(const std::vector<float>& eta, const std::vector<double>& totals,
                             double prior_eta)
    : denominator_(prior_uses / prior_eta) {
  const double sum = std::accumulate(eta.begin(), eta.end(), 0.0);
  for (const double total : totals)
    denominator_ += digamma_rise(static_cast<float>(sum), static_cast<float>(sum + total));
}

std::vector<float> learn_word_prior(const TopicTable& table, const Ageing& ageing, std::vector<float> eta,
                                    double prior_eta, const Runtime& runtime) {
  // The uses cost most and depend little on eta, so each sum of them serves several rounds.
  for (int pass = 0; pass < 2; ++pass) {
    const Evidence evidence = weigh_evidence(table, ageing, eta, runtime);
    for (int round = 0; round < 5; ++round) {
      const WordPriorStep step(eta, evidence.totals, prior_eta);
      for (Index v = 0; v < table.terms(); ++v) eta[v] = step.eta_for(evidence.uses[v]);
    }
  }
  return eta;
}

}  // namespace infogeo::topics
