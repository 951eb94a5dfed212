#pragma once

#include <vector>

#include "engine/topics/detail/topic_merges.hpp"
#include "engine/topics/detail/topic_model.hpp"

namespace infogeo::topics {

struct HdpOptions {
  Index topics;  // the most that the corpus may use
  double alpha;  // the documents' concentration
  double eta;
  double omega = 1;       // the corpus's concentration
  Index doc_topics = 20;  // the most that one document may use
  bool merges = true;     // whether a review joins topics that have come to say the same
};

/// The hierarchical Dirichlet process, by two levels of stick breaking (Wang, Paisley and Blei, 2011). A
/// review merges topics, retires the unused and sorts the rest by use, so the active topics are always the
/// first ones.
class HdpModel final : public TopicModel {
 public:
  HdpModel(const HdpOptions& options, Runtime& runtime);

  Index own_shares() const override { return std::min(options_.doc_topics, options_.topics); }

  void start(TopicTable& table, Index documents) override;
  void take_priors(const Chain& chain, double growth, TopicTable& table) override;
  void resume(const Hdf5File& checkpoint, TopicTable& table, Index documents) override;
  void scale(double factor) override;
  std::function<void(Hdf5File&)> snapshot() const override;

  View<const float> alpha() const override { return priors_.view().slice(0, active_); }
  Index topics_in_use() const override;

  Index statistics() const override { return active_; }
  void expected_counts(const DeviceBatch& batch, const DocumentFit& fit, ExpectedCounts counts,
                       View<std::int64_t> statistics) override;
  void update(std::span<const std::int64_t> statistics, double rate, double batches) override;
  void expect_review() override { keeps_documents_ = options_.merges; }
  void review(TopicTable& table, const Ageing& ageing) override;

 private:
  void send_priors();
  void keep_documents(View<const float, 2> gamma);
  /// The tokens of each topic in each of the kept documents, on the root.
  std::vector<TokensByTopic> gather_documents();

  HdpOptions options_;
  Runtime& runtime_;
  std::vector<double> uses_;  // the sticks of the corpus's documents that point to each topic
  double start_uses_ = 0;
  Index active_ = 0;
  std::vector<double> alpha_;
  Buffer<float> priors_;  // alpha, then the expected logarithms of the weights
  Buffer<float> gamma_;
  bool keeps_documents_ = false;
  std::vector<TopicCount> kept_;  // of this rank's documents, one after the other
};

}  // namespace infogeo::topics
