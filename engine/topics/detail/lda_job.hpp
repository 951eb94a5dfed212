#pragma once

#include <string>
#include <vector>

#include "engine/bench/workload.hpp"
#include "engine/topics/detail/corpus_shard.hpp"
#include "engine/topics/detail/device_batch.hpp"
#include "engine/topics/detail/topic_table.hpp"
#include "engine/topics/detail/trace.hpp"
#include "engine/topics/lda.hpp"
#include "engine/topics/model_file.hpp"

namespace infogeo::topics {

/// The state and the step of LDA's stochastic variational inference.
class LdaJob final : public Job {
 public:
  /// `settings` has its defaults filled in. One of `start` and `resume` must follow; `start` may come again.
  LdaJob(const LdaSettings& settings, const Corpus& corpus, Runtime& runtime);

  void start();
  void resume(const ModelFile& checkpoint);

  const CorpusShard& shard() const { return shard_; }
  /// By this rank.
  Index documents_fitted() const { return work_.items; }
  /// How much of the topics' mass is what is left of the start.
  double share_of_start() const;

  Index steps_done() const override { return steps_done_; }
  Index last_step() const override { return schedule_.last_step(); }
  std::string budget_name() const override { return "epochs"; }
  std::string item_name() const override { return "documents"; }
  Index items_in(Index steps) const override { return schedule_.items_in(steps); }

  void step(Ballot& ballot) override;

  std::function<void(const OutputFile&)> snapshot(const RunStatus& status) override;

  /// Counts this rank's work from 0, the E-step's flops included. Both wait for the device.
  void count_work();
  StepWork work() const;

 private:
  void load_batch(Index step);
  void tally_step(Index rows);
  double start_weight() const;
  std::string corpus_fingerprint() const;

  const LdaSettings& settings_;
  const Corpus& corpus_;
  Runtime& runtime_;
  std::vector<std::string> vocabulary_;  // on the root
  Schedule schedule_;
  CorpusShard shard_;
  TopicTable table_;
  Buffer<float> alpha_;
  DocumentFit fit_;
  DeviceBatch batch_;
  std::unique_ptr<FixedPointSum> sum_;
  Trace trace_;
  Index steps_done_ = 0;
  Index loaded_step_ = -1;
  StepWork work_;
  Buffer<std::int64_t> flops_;  // of the E-step; empty unless they are counted
};

}  // namespace infogeo::topics
