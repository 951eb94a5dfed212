#pragma once

#include <memory>

#include "engine/topics/lda.hpp"

namespace infogeo::topics {

/// The steps of `train_lda` by SVI from a random start, on batches that each rank brings. All is collective.
class OnlineLda {
 public:
  /// The settings give the topics, fixed priors, the step sizes and `total_documents`.
  OnlineLda(const LdaSettings& settings, Index terms, Runtime& runtime);
  ~OnlineLda();

  /// Throws unless some rank has a token.
  void update(std::span<const Document> documents);
  Index steps() const;
  void restore(std::span<const float> lambda, Index steps);

  // These need a step.
  std::vector<float> proportions(const DocumentSet& documents);
  std::vector<float> lambda(Range words) const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace infogeo::topics
