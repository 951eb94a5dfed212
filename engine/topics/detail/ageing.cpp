#include "engine/topics/detail/ageing.hpp"

#include <algorithm>

namespace infogeo::topics {

// The start must outweigh the first batches, or they claim topics at random and later ones cannot undo it.
// Short documents say less about their topics, so its weight goes by documents more than by tokens.
// A single topic has no rivals, and needs no start.
Ageing::Ageing(const CorpusSize& corpus, std::optional<Index> total_documents, Index topics,
               bool starts_at_random)
    : terms_(corpus.terms),
      topics_(topics),
      given_(corpus.documents),
      documents_(total_documents.value_or(given_)),
      tokens_(static_cast<double>(documents_) / static_cast<double>(given_) *
              static_cast<double>(corpus.tokens)),
      start_weight_(topics > 1 && starts_at_random ? 250.0 * documents_ + 0.5 * tokens_ : 0) {}

Ageing Ageing::after_one_pass(const Hdf5File& model, Index topics, Index terms, Index batch) {
  const CorpusSize size{.documents = model.attribute<Index>("documents", "/corpus"),
                        .terms = terms,
                        .tokens = model.attribute<Index>("tokens", "/corpus")};
  Ageing ageing(size, std::nullopt, topics, false);
  while (ageing.fitted_ < size.documents) ageing.advance(1 / static_cast<double>(ageing.steps_ + 1), batch);
  return ageing;
}

double Ageing::add_part(const CorpusSize& part, std::optional<Index> total_documents) {
  const auto before = static_cast<double>(documents_);
  given_ += part.documents;
  documents_ = total_documents.value_or(given_);
  const double growth = static_cast<double>(documents_) / before;
  tokens_ *= growth;
  start_weight_ *= growth;
  return growth;
}

void Ageing::for_each_member(auto& ageing, const auto& visit) {
  visit("documents_given", ageing.given_);
  visit("documents_fitted", ageing.fitted_);
  visit("documents", ageing.documents_);
  visit("tokens", ageing.tokens_);
  visit("steps", ageing.steps_);
  visit("start_weight", ageing.start_weight_);
  visit("start_kept", ageing.kept_);
  visit("variance", ageing.variance_);
  visit("review_step", ageing.review_step_);
  visit("review_gap", ageing.review_gap_);
}

Attributes Ageing::attributes() const {
  Attributes all;
  for_each_member(*this, [&](const char* key, auto value) { all[key] = value; });
  return all;
}

void Ageing::restore(const Hdf5File& file) {
  for_each_member(*this,
                  [&]<class T>(const char* key, T& value) { value = file.attribute<T>(key, "/state"); });
}

void Ageing::advance(double rate, Index batch) {
  fitted_ += batch;
  kept_ = kept_ < 1e-30 ? 0 : kept_ * (1 - rate);
  variance_ = (1 - rate) * (1 - rate) * variance_ + rate * rate / static_cast<double>(batch);
  if (review_is_due()) {
    review_step_ += review_gap_;
    review_gap_ += review_gap_ * 2 / 5;
  }
  ++steps_;
  // Younger topics have not yet told themselves apart.
  if (review_step_ < 0 && steps_ >= 20 && share_of_start() < 0.1 &&
      fitted_ >= std::min(documents_, 10 * topics_)) {
    review_step_ = steps_;
  }
}

double Ageing::share_of_start() const {
  const double start = kept_ * start_weight_;
  return start > 0 ? start / (start + (1 - kept_) * tokens_) : 0;
}

double Ageing::counts_per_mass() const {
  const double worth = (1 - kept_) * (1 - kept_) / variance_;
  return std::min(worth / static_cast<double>(documents_), 1.0) / (1 - kept_);
}

}  // namespace infogeo::topics
