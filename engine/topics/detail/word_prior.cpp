#include "engine/topics/detail/word_prior.hpp"

#include <cmath>
#include <numeric>

#include "kernels/topic_tables.hpp"

namespace infogeo::topics {
namespace {

struct Evidence {
  std::vector<double> uses;    // of each word's eta
  std::vector<double> totals;  // of each topic's counts
};

/// Each rank takes its own words, or a piece of topics that all have. The totals are summed as integers.
Evidence weigh_evidence(const TopicTable& table, const Ageing& ageing, const std::vector<float>& eta,
                        Runtime& runtime) {
  Device& device = runtime.device();
  const Ranks& ranks = runtime.ranks();
  const OwnedWords& owned = table.owned();
  const Range mine = owned.rows_to_survey(ranks);
  std::vector<float> eta_by_row(mine.size());
  for (Index row = 0; row < mine.size(); ++row) eta_by_row[row] = eta[owned.word_of(mine.first + row)];
  const Buffer<float> sent_eta(device, eta_by_row);
  const Buffer<double> uses(device, mine.size());
  const Buffer<std::int64_t> sums(device, table.topics());
  const Topics topics = table.view();
  device.topics().open_tables()->weigh_evidence(topics.mass.slice(mine.first, mine.size()),
                                                ageing.count_rule(topics.decay), sent_eta.view(),
                                                {uses.view(), sums.view()});

  Evidence evidence{std::vector<double>(table.terms()), {}};
  const std::vector<double> uses_by_row = uses.to_host();
  for (Index row = 0; row < mine.size(); ++row)
    evidence.uses[owned.word_of(mine.first + row)] = uses_by_row[row];
  std::vector<std::int64_t> totals = sums.to_host();
  ranks.sum(totals);
  ranks.sum(evidence.uses);  // exact, since one rank has each
  for (const std::int64_t total : totals)
    evidence.totals.push_back(evidence_unit * static_cast<double>(total));
  return evidence;
}

}  // namespace

WordPriorStep::WordPriorStep(const std::vector<float>& eta, const std::vector<double>& totals,
                             double prior_eta, double pull)
    : prior_uses_(0.5 * pull), denominator_(prior_uses_ / prior_eta) {
  const double sum = std::accumulate(eta.begin(), eta.end(), 0.0);
  for (const double total : totals)
    denominator_ += digamma_rise(static_cast<float>(sum), static_cast<float>(sum + total));
}

std::vector<float> learn_word_prior(const TopicTable& table, const Ageing& ageing, std::vector<float> eta,
                                    double prior_eta, Runtime& runtime) {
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
