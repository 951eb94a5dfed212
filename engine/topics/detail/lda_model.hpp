#pragma once

#include <vector>

#include "engine/topics/detail/topic_model.hpp"
#include "engine/topics/lda.hpp"
#include "engine/topics/model_file.hpp"

namespace infogeo::topics {

/// Dirichlet priors: fixed, learned, or taken over from an earlier model.
class LdaModel final : public TopicModel {
 public:
  /// `settings` has its defaults filled in. `earlier` is the model of --from, which only `start` reads.
  LdaModel(LdaSettings& settings, Runtime& runtime, const ModelFile* earlier = nullptr);

  std::string name() const override { return "lda"; }
  void declare(SettingList& list) override { settings_.declare(list); }
  bool inherits() const override { return !settings_.from.empty() && !settings_.online; }

  void start(TopicTable& table, Index documents) override;
  void take_priors(const Chain& chain, double growth, TopicTable& table) override;
  void resume(const Hdf5File& checkpoint, TopicTable& table, Index documents) override;
  std::function<void(Hdf5File&)> snapshot() const override;

  View<const float> alpha() const override { return device_alpha_; }
  Index topics_in_use() const override { return std::ssize(alpha_); }

  Index statistics() const override { return settings_.learn_alpha ? std::ssize(alpha_) + 1 : 0; }
  void expected_counts(const DeviceBatch& batch, const DocumentFit& fit, ExpectedCounts counts,
                       View<std::int64_t> statistics) override;
  void update(std::span<const std::int64_t> statistics, double rate, double batches) override;
  void review(TopicTable& table, const Ageing& ageing) override;

 private:
  void send_alpha();

  LdaSettings& settings_;
  Runtime& runtime_;
  const ModelFile* earlier_;
  std::vector<double> alpha_;
  std::vector<float> eta_;  // of each word; empty unless it is learned or inherited
  Upload<float> alpha_upload_;
  View<const float> device_alpha_;
  Buffer<float> gamma_;
};

}  // namespace infogeo::topics
