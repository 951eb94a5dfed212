#pragma once

// Which of several settings scores best, when both the test documents and the seeds are a matter of luck.

#include <vector>

#include "engine/topics/completion.hpp"

namespace infogeo::topics {

/// Models that differ in their seed alone, scored on the same documents.
struct Replicates {
  double topics = 0;  // in use, on average
  std::vector<DocumentScores> runs;
};

struct PooledScore {
  Estimate score;       // the mean of the runs' held-out log likelihoods per word
  Estimate difference;  // from the best setting's, document by document
};

struct Ranking {
  std::vector<PooledScore> scores;  // of each setting
  Index best = 0;
  /// The setting with the fewest topics that is within two standard errors of the best.
  Index smallest_as_good = 0;
  /// False if no setting has two runs. The errors then cover the documents alone.
  bool covers_seeds = false;

  bool is_as_good_as_best(Index setting) const {
    return setting == best ||
           -scores[setting].difference.value <= 2 * scores[setting].difference.standard_error;
  }
};

Ranking rank_settings(const std::vector<Replicates>& settings);

}  // namespace infogeo::topics
