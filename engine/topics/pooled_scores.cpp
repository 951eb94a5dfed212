#include "engine/topics/pooled_scores.hpp"

#include <algorithm>
#include <cmath>

namespace infogeo::topics {
namespace {

struct SeedMean {
  explicit SeedMean(const std::vector<DocumentScores>& scores)
      : runs(static_cast<double>(scores.size())), of_documents(scores[0].tokens.size()) {
    for (const DocumentScores& run : scores) {
      for (std::size_t d = 0; d < of_documents.size(); ++d) of_documents[d] += run.log_likelihoods[d] / runs;
    }
    score = per_token(of_documents, scores[0].tokens);
    for (const DocumentScores& run : scores)
      squares += std::pow(per_token(run.log_likelihoods, run.tokens).value - score.value, 2);
  }

  double runs;
  std::vector<double> of_documents;
  Estimate score;      // its error is that of the documents
  double squares = 0;  // of the runs' scores about their mean
};

}  // namespace

Ranking rank_settings(const std::vector<Replicates>& settings) {
  std::vector<SeedMean> means;
  double squares = 0;
  double freedom = 0;
  for (const Replicates& setting : settings) {
    const SeedMean& mean = means.emplace_back(setting.runs);
    squares += mean.squares;
    freedom += mean.runs - 1;
  }
  Ranking ranking{.covers_seeds = freedom > 0};
  // One or two runs say too little of their own spread, so they take that of all settings.
  const auto seed_error = [&](const SeedMean& mean) {
    const double variance = mean.runs > 2 ? mean.squares / (mean.runs - 1) : squares / std::max(freedom, 1.0);
    return std::sqrt(variance / mean.runs);
  };

  ranking.best = std::ranges::max_element(means, {}, [](const SeedMean& mean) { return mean.score.value; }) -
                 means.begin();
  ranking.smallest_as_good = ranking.best;
  const SeedMean& best = means[ranking.best];
  for (Index s = 0; s < std::ssize(settings); ++s) {
    // How hard a document is cancels here, so the error is far below that of either score.
    std::vector<double> differences = means[s].of_documents;
    for (std::size_t d = 0; d < differences.size(); ++d) differences[d] -= best.of_documents[d];
    auto& [score, difference] = ranking.scores.emplace_back(
        PooledScore{means[s].score, per_token(differences, settings[s].runs[0].tokens)});
    score.standard_error = std::hypot(score.standard_error, seed_error(means[s]));
    if (s != ranking.best)
      difference.standard_error =
          std::hypot(difference.standard_error, seed_error(means[s]), seed_error(best));
    if (ranking.is_as_good_as_best(s) && settings[s].topics < settings[ranking.smallest_as_good].topics)
      ranking.smallest_as_good = s;
  }
  return ranking;
}

}  // namespace infogeo::topics
