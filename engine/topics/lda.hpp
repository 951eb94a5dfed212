#pragma once

#include <memory>
#include <vector>

#include "engine/topics/detail/topic_model.hpp"
#include "engine/topics/model_file.hpp"
#include "engine/topics/training.hpp"

namespace infogeo::topics {

struct LdaPriors {
  double alpha;  // of each topic, at the start
  double eta;    // of each word, at the start
  bool learns_alpha = false;
  bool learns_eta = false;
  /// Whether an earlier model gives both priors, and its topics are added to eta.
  bool inherits = false;
  Seeds seeds;
};

/// Latent Dirichlet allocation. Its priors are fixed, learned, or taken over from an earlier model.
class LdaModel final : public TopicModel {
 public:
  /// `earlier` is the model to inherit, which a resumed run does not need.
  LdaModel(LdaPriors priors, Runtime& runtime, const ModelFile* earlier = nullptr);

  bool inherits() const override { return priors_.inherits; }
  const Seeds* seeds() const override { return priors_.seeds.empty() ? nullptr : &priors_.seeds; }

  void start(TopicTable& table, Index documents) override;
  void set_prior(TopicTable& table, double tokens) override;
  void take_priors(const Chain& chain, double growth, TopicTable& table) override;
  void resume(const Hdf5File& checkpoint, TopicTable& table, Index documents) override;
  std::function<void(Hdf5File&)> snapshot() const override;

  View<const float> alpha() const override { return device_alpha_; }
  Index topics_in_use() const override { return std::ssize(alpha_); }

  Index statistics() const override { return priors_.learns_alpha ? std::ssize(alpha_) + 1 : 0; }
  void expected_counts(const DeviceBatch& batch, const DocumentFit& fit, ExpectedCounts counts,
                       View<std::int64_t> statistics) override;
  void update(std::span<const std::int64_t> statistics, double rate, double batches) override;
  void review(TopicTable& table, const Ageing& ageing) override;

 private:
  void send_alpha();

  LdaPriors priors_;
  Runtime& runtime_;
  const ModelFile* earlier_;
  Seeds seeds_;  // with the counts that the table has
  std::vector<double> alpha_;
  std::vector<float> eta_;  // of each word; empty unless it is learned or inherited
  Upload<float> alpha_upload_;
  View<const float> device_alpha_;
  Buffer<float> gamma_;
};

/// LDA by SVI from a random start, on batches that each rank brings. All is collective.
class OnlineLda {
 public:
  /// The settings give the topics, fixed priors, the step sizes and `total_documents`.
  OnlineLda(const TrainSettings& settings, Index terms, Runtime& runtime);
  ~OnlineLda();

  /// Throws unless some rank has a token.
  void update(std::span<const Document> documents);
  Index steps() const;
  void restore(std::span<const float> lambda, Index steps);

  // These two may be called only after a step.
  std::vector<float> proportions(const DocumentSet& documents);
  std::vector<float> lambda(Range words) const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace infogeo::topics
