#pragma once

#include "engine/io/corpus/corpus.hpp"
#include "engine/svi/schedule.hpp"

namespace infogeo::topics {

/// What the steps so far have made of the topics: how much is left of the random start, how many documents
/// the rest is worth, and when it is ripe for a review. All follows from the schedule, so a resume replays
/// it.
class Ageing {
 public:
  Ageing(const Schedule& schedule, const CorpusSize& corpus, Index topics, bool starts_at_random);

  void advance();

  Index steps() const { return steps_; }
  /// The start's weight in the mass, from 1 down.
  double kept() const { return kept_; }
  /// The mean mass of a word in a topic at the start.
  double start_level() const { return start_weight_ / static_cast<double>(topics_ * corpus_.terms); }
  /// How much of the topics' mass is what is left of the start.
  double share_of_start() const;
  /// Turns mass, which stands for the whole corpus, into counts of the documents that it is worth.
  double counts_per_mass() const;
  /// After a few steps, which come ever further apart.
  bool review_is_due() const { return steps_ == review_step_; }

 private:
  const Schedule* schedule_;
  CorpusSize corpus_;
  Index topics_;
  double start_weight_;
  Index steps_ = 0;
  double kept_ = 1;
  double variance_ = 0;  // the sum over batches of weight^2 / documents
  Index review_step_ = -1;
  Index review_gap_ = 10;
};

}  // namespace infogeo::topics
