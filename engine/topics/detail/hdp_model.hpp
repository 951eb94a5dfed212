#pragma once

#include <vector>

#include "engine/topics/detail/topic_merges.hpp"
#include "engine/topics/detail/topic_model.hpp"
#include "engine/topics/hdp.hpp"

namespace infogeo::topics {

/// Two levels of stick breaking (Wang, Paisley and Blei, 2011). A review merges topics, retires the unused
/// and sorts the rest by use, so the active topics are always the first ones.
class HdpModel final : public TopicModel {
 public:
  /// `settings` has its defaults filled in.
  HdpModel(HdpSettings& settings, Runtime& runtime);

  std::string name() const override { return "hdp"; }
  void declare(SettingList& list) override { settings_.declare(list); }
  Index own_shares() const override { return std::min(settings_.doc_topics, *settings_.topics); }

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
  void expect_review() override { keeps_documents_ = !settings_.no_merges; }
  void review(TopicTable& table, const Ageing& ageing) override;

 private:
  void send_priors();
  void keep_documents(View<const float, 2> gamma);
  /// The tokens of each topic in each of the kept documents, on the root.
  std::vector<TokensByTopic> gather_documents();

  HdpSettings& settings_;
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
