#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/runtime/run_loop.hpp"
#include "engine/topics/detail/batch_counts.hpp"
#include "engine/topics/detail/corpus_shard.hpp"
#include "engine/topics/detail/topic_model.hpp"
#include "engine/topics/detail/training_record.hpp"
#include "engine/topics/model_file.hpp"
#include "engine/topics/training.hpp"

namespace infogeo::topics {

/// The topics and the step of a topic model's stochastic variational inference.
class TopicJob final : public Job {
 public:
  /// `settings` has its defaults filled in. One of the next four must follow; `start` may come again.
  TopicJob(const TrainSettings& settings, TopicModel& model, const Corpus& corpus, Runtime& runtime);

  void start();
  /// Starts from the topics that a chain has found in a sample of the corpus.
  void start_from(const Chain& chain);
  void resume(const ModelFile& checkpoint);
  /// Goes on from the stream's earlier parts, whose words must be the corpus's first.
  void follow(const ModelFile& earlier);

  const CorpusShard& shard() const { return shard_; }
  /// The documents that this rank has fitted.
  Index documents_fitted() const { return work_.items; }
  double share_of_start() const { return ageing_.share_of_start(); }
  TrainingRecord& record() { return record_; }

  Index steps_done() const override { return steps_done_; }
  Index last_step() const override { return schedule_.last_step(); }
  std::string budget_name() const override { return "epochs"; }
  std::string ending() const override { return record_.ending(); }
  std::string item_name() const override { return "documents"; }
  Index items_in(Index steps) const override { return schedule_.items_in(steps); }

  void step(StopVotes& votes) override;

  std::function<void(const OutputFile&)> snapshot(const RunStatus& status) override;
  bool is_sharded() const override { return owned_.is_sharded; }
  void write_together(const RunStatus& status, const OutputFile* output) override;

  /// Counts this rank's work from 0, the E-step's flops included. Both wait for the device.
  void count_work();
  StepWork work() const;

 private:
  void stochastic_step(StopVotes& votes);
  void full_batch_step(StopVotes& votes);
  /// Makes what the shard has loaded the current batch, and returns the sum of its counts.
  Index take_loaded();
  /// The E-step of the current batch, and the update. `next` is loaded meanwhile.
  void learn_from_batch(float scale, double rate, double gain, const std::optional<Minibatch>& next);
  std::function<void(const OutputFile&)> writer_of(TopicSnapshot topics, const RunStatus& status);
  Ageing ageing_after_step() const;
  void count_step();
  void read_state_of(const Hdf5File& file);
  Ageing new_ageing() const;

  const TrainSettings& settings_;
  TopicModel& model_;
  const Corpus& corpus_;
  Runtime& runtime_;
  Schedule schedule_;
  OwnedWords owned_;
  CorpusShard shard_;
  Index steps_done_ = 0;
  Ageing ageing_;
  TopicTable table_;
  DeviceBatch batch_;
  bool next_is_loaded_ = false;
  StepWork work_;
  std::unique_ptr<BatchCounts> counts_;
  TrainingRecord record_;
  std::vector<float> copied_mass_;  // kept, because fresh pages cost several times the copy
  Buffer<std::int64_t> flops_;      // of the E-step; empty unless they are counted
};

}  // namespace infogeo::topics
