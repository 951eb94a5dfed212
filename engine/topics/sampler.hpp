#pragma once

// Training by the collapsed Gibbs sampler. detail/chain.hpp has its sweep.

#include <memory>
#include <vector>

#include "engine/corpus/corpus_file.hpp"
#include "engine/runtime/run_loop.hpp"
#include "engine/topics/detail/chain.hpp"
#include "engine/topics/detail/training_record.hpp"

namespace infogeo::topics {

/// A Chain as a long job. A step is a sweep.
class SamplerJob final : public Job {
 public:
  /// The chain must be started, or the job resumed.
  SamplerJob(const TrainSettings& settings, const ChainSettings& chain, const Corpus& corpus,
             Runtime& runtime)
      : sweeps_(*settings.sweeps),
        runtime_(runtime),
        chain_(chain, corpus, runtime),
        record_(settings, corpus, chain_.shard().size, chain_.shard().sketch, runtime) {}

  Chain& chain() { return chain_; }
  TrainingRecord& record() { return record_; }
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

  void step(StopVotes& votes) override {
    const double log_probability = chain_.sweep();
    votes.count_with(runtime_.ranks(), 0);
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
    attributes["method"] = name_of(Method::gibbs);
    return record_.snapshot(std::move(topics), attributes, chain_.snapshot());
  }

  Index sweeps_;
  Runtime& runtime_;
  Chain chain_;
  TrainingRecord record_;
  std::vector<float> copied_mass_;
};

/// The topics that a short chain finds in a sample of the corpus, for SVI to start from.
class SampledStart {
 public:
  /// With more topics, its sample would be too thin, and with more cells its sweeps too slow.
  static bool suits(Index topics, Index terms) {
    return topics > 1 && topics <= 2048 && topics * terms <= Index{1} << 28;
  }

  /// `tokens` are the corpus's. Collective.
  SampledStart(ChainSettings settings, const Corpus& corpus, Index tokens, Runtime& runtime);

  const Chain& chain() const { return *chain_; }

 private:
  std::unique_ptr<Corpus> sample_;
  std::unique_ptr<Chain> chain_;
};

struct TokenCount {
  Index tokens = 0;
  Index longest_document = 0;  // 0 if the tokens are estimated
};

/// Counts a corpus's tokens, or estimates them from a sample if it has more than `most_nonzeros`. Collective.
TokenCount count_tokens(const CorpusFile& corpus, Index most_nonzeros, const Ranks& ranks);

}  // namespace infogeo::topics
