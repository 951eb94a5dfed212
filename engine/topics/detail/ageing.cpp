#include "engine/topics/detail/ageing.hpp"

#include <algorithm>

namespace infogeo::topics {

// The start must outweigh the first batches, or they claim topics at random and later ones cannot undo it.
// Short documents say less about their topics, so its weight goes by documents more than by tokens.
// A single topic has no rivals, and needs no start.
Ageing::Ageing(const Schedule& schedule, const CorpusSize& corpus, Index topics, bool starts_at_random)
    : schedule_(&schedule),
      corpus_(corpus),
      topics_(topics),
      start_weight_(topics > 1 && starts_at_random ? 250.0 * corpus.documents + 0.5 * corpus.tokens : 0) {}

void Ageing::advance() {
  const double rate = schedule_->step_size(steps_);
  const auto documents = static_cast<double>(schedule_->minibatch(steps_).positions.size());
  kept_ = kept_ < 1e-30 ? 0 : kept_ * (1 - rate);
  variance_ = (1 - rate) * (1 - rate) * variance_ + rate * rate / documents;
  if (review_is_due()) {
    review_step_ += review_gap_;
    review_gap_ += review_gap_ * 2 / 5;
  }
  ++steps_;
  // Younger topics have not yet told themselves apart.
  if (review_step_ < 0 && steps_ >= 20 && share_of_start() < 0.1 &&
      schedule_->items_in(steps_) >= std::min(corpus_.documents, 10 * topics_)) {
    review_step_ = steps_;
  }
}

double Ageing::share_of_start() const {
  const double start = kept_ * start_weight_;
  return start > 0 ? start / (start + (1 - kept_) * corpus_.tokens) : 0;
}

double Ageing::counts_per_mass() const {
  const double worth = (1 - kept_) * (1 - kept_) / variance_;
  return std::min(worth / static_cast<double>(corpus_.documents), 1.0) / (1 - kept_);
}

}  // namespace infogeo::topics
