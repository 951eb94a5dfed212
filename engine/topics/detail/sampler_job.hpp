#pragma once

#include "engine/topics/detail/chain.hpp"
#include "engine/topics/detail/training_record.hpp"

namespace infogeo::topics {

/// A Chain as a long job. A step is a sweep.
class SamplerJob final : public Job {
 public:
  /// `attributes` say in the file how it was made. The chain must be started, or the job resumed.
  SamplerJob(const TrainSettings& settings, const ChainSettings& chain, Attributes attributes,
             const Corpus& corpus, Runtime& runtime)
      : sweeps_(*settings.sweeps),
        attributes_(std::move(attributes)),
        runtime_(runtime),
        chain_(chain, corpus, runtime),
        record_(settings, corpus, chain_.shard().size, chain_.shard().sketch, runtime) {}

  Chain& chain() { return chain_; }
  const TrainingRecord& record() const { return record_; }
  void resume(const ModelFile& checkpoint) {
    record_.resume(checkpoint);
    chain_.resume(checkpoint.file());
  }

  Index steps_done() const override { return chain_.sweeps(); }
  Index last_step() const override { return sweeps_; }
  std::string budget_name() const override { return "sweeps"; }
  std::string ending() const override { return chain_.has_settled() ? record_.ending() : ""; }
  std::string activity() const override { return "sampling"; }
  std::string item_name() const override { return "documents"; }
  Index items_in(Index steps) const override { return steps * chain_.shard().size.documents; }

  void step(Ballot& ballot) override {
    const double log_probability = chain_.sweep();
    ballot.count_with(runtime_.ranks(), 0);
    record_.trace().record(steps_done(), items_in(steps_done()), 1, log_probability);
    record_.validate(steps_done(), items_in(steps_done()), chain_.table(), chain_.device_alpha());
  }

  void collect() override { chain_.collect(); }
  std::function<void(const OutputFile&)> snapshot(const RunStatus& status) override {
    return writer_of(chain_.table().snapshot(copied_mass_), status);
  }
  bool is_sharded() const override { return chain_.table().owned().is_sharded; }
  void write_together(const RunStatus& status, const OutputFile* output) override {
    chain_.table().lend(runtime_.ranks(), [&](const TopicSnapshot& topics) {
      const Hdf5Turn turn;
      writer_of(topics, status)(*output);
    });
  }

 private:
  std::function<void(const OutputFile&)> writer_of(TopicSnapshot topics, const RunStatus& status) {
    Attributes attributes = status.attributes();
    attributes.insert(attributes_.begin(), attributes_.end());
    return record_.snapshot(std::move(topics), attributes, chain_.snapshot());
  }

  Index sweeps_;
  Attributes attributes_;
  Runtime& runtime_;
  Chain chain_;
  TrainingRecord record_;
  std::vector<float> copied_mass_;
};

}  // namespace infogeo::topics
