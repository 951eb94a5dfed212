
#include "drivers/commands/bench/workloads.hpp"
#include "drivers/commands/topics/options.hpp"
#include "engine/io/errors.hpp"
#include "engine/runtime/shared_input.hpp"
#include "engine/topics/generate.hpp"
#include "engine/topics/lda.hpp"
#include "engine/topics/sampler.hpp"
#include "engine/topics/topic_job.hpp"

namespace infogeo::topics {
namespace {

std::unique_ptr<Corpus> open_bench_corpus(const LdaBenchSettings& settings, Index batch, Index steps,
                                          const Runtime& runtime) {
  if (!settings.corpus.empty()) {
    if (settings.terms || settings.length)
      throw input_error("{} and {} shape generated documents, so they do not go with {}", key("terms"),
                        key("length"), key("corpus"));
    require_same_on_all_ranks(runtime.ranks(), settings.corpus);
    auto file = std::make_unique<CorpusFile>(settings.corpus);
    if (file->documents() == 0) throw input_error("{} has no documents", file->name());
    return file;
  }
  if (settings.resident == Resident::no)
    throw input_error("{} needs a file to stream\nGive one with {}.", key("resident", "no"), key("corpus"));
  GenerateSettings planted{.topics = settings.topics};
  planted.terms = settings.terms.value_or(planted.terms);
  planted.length = settings.length.value_or(planted.length);
  if (settings.as_trained) planted.length_spread = 1;  // as in Wikipedia
  constexpr Index most_tokens_on_a_rank = Index{1} << 28;
  const Index batches_that_fit =
      most_tokens_on_a_rank / (ceil_div(batch, runtime.ranks().size()) * planted.length);
  if (batches_that_fit == 0) {
    throw input_error("{} {} with {} {} gives a rank more than {} tokens a step", key("batch"), batch,
                      key("length"), planted.length, most_tokens_on_a_rank);
  }
  planted.documents = batch * std::min({steps, batches_that_fit, Index{16}});
  return std::make_unique<PlantedCorpus>(planted, runtime.seed(), runtime.threads());
}

ChainSettings usual_chain(Index topics, bool moves_topics) {
  return {.topics = topics,
          .alpha = 1 / static_cast<double>(topics),
          .eta = default_eta,
          .learns_alpha = true,
          .learns_eta = true,
          .moves_topics = moves_topics};
}

class LdaWorkload final : public Workload {
 public:
  LdaWorkload(const LdaBenchSettings& settings, Index batch, Index steps, Runtime& runtime)
      : steps_(steps),
        as_trained_(settings.as_trained),
        corpus_(open_bench_corpus(settings, batch, steps, runtime)) {
    training_.topics = settings.topics;
    training_.alpha = 1.0 / static_cast<double>(settings.topics);
    training_.eta = default_eta;
    training_.resident = settings.corpus.empty() && settings.resident == Resident::automatic
                             ? Resident::yes
                             : settings.resident;
    training_.svi.batch = std::min(batch, corpus_->documents());
    training_.svi.epochs = steps;
    const bool learns = as_trained_ && settings.topics > 1;
    model_.emplace(LdaPriors{*training_.alpha, default_eta, learns, learns}, runtime);
    if (as_trained_ && SampledStart::suits(settings.topics, corpus_->terms()))
      training_.start = Start::sampled;
    job_.emplace(training_, *model_, *corpus_, runtime);
    if (training_.start == Start::sampled)
      start_.emplace(usual_chain(settings.topics, true), *corpus_, job_->shard().size().tokens, runtime);
  }

  std::string item_name() const override { return job_->item_name(); }
  Attributes problem() const override {
    const CorpusSize& size = job_->shard().size();
    Attributes problem{{"topics", *training_.topics},       {"terms", size.terms},
                       {"documents", size.documents},       {"tokens", size.tokens},
                       {"batch", *training_.svi.batch},     {"steps", steps_},
                       {"shard", job_->shard().home_name()}};
    if (as_trained_) problem["as_trained"] = true;
    return problem;
  }
  Index steps() const override { return steps_; }

  void rewind() override {
    job_->start();
    if (start_) job_->start_from(start_->chain());
    job_->count_work();
  }
  void step() override {
    StopVotes votes;
    job_->step(votes);
  }
  StepWork work() const override { return job_->work(); }

 private:
  Index steps_;
  bool as_trained_;
  std::unique_ptr<Corpus> corpus_;
  TrainSettings training_;
  std::optional<LdaModel> model_;
  std::optional<TopicJob> job_;
  std::optional<SampledStart> start_;
};

/// A token's cost falls as the topics form, so the rounds start from a chain that has run for a while.
class SamplerWorkload final : public Workload {
 public:
  SamplerWorkload(const LdaBenchSettings& settings, Index documents, Index sweeps, Runtime& runtime)
      : sweeps_(sweeps),
        corpus_(open_bench_corpus(settings, documents, 1, runtime)),
        chain_(usual_chain(settings.topics, false), *corpus_, runtime) {
    for (chain_.start(); chain_.sweeps() < std::min<Index>(2 * sweeps, 32);) chain_.sweep();
  }

  std::string item_name() const override { return "tokens"; }
  Attributes problem() const override {
    const CorpusSize& size = chain_.shard().size;
    return {{"method", "gibbs"},     {"topics", chain_.active_topics()},
            {"terms", size.terms},   {"documents", size.documents},
            {"tokens", size.tokens}, {"steps", sweeps_}};
  }
  Index steps() const override { return sweeps_; }

  void rewind() override { work_ = {}; }
  // For each token its word and topic, and for each count 4 bytes a part and 12 for the average.
  void step() override {
    const Index bytes_before = chain_.bytes_received();
    chain_.sweep();
    const Index tokens = std::ssize(chain_.shard().tokens.words);
    const Index cells = corpus_->terms() * chain_.active_topics();
    work_.items += tokens;
    work_.bytes += 8 * tokens + (4 * sweep_parts + 12) * cells;
    work_.flops += (4 * sweep_parts + 3) * cells;
    work_.reduced_bytes += chain_.bytes_received() - bytes_before;
  }
  StepWork work() const override { return work_; }

 private:
  Index sweeps_;
  std::unique_ptr<Corpus> corpus_;
  Chain chain_;
  StepWork work_;
};

}  // namespace

void LdaBenchSettings::declare(SettingList& list) {
  const GenerateSettings usual;
  list.input("corpus", corpus, "FILE", "lda: train on this corpus").by_default("generated documents");
  list.integer("topics", topics, {1, max_topics}, "lda: number of topics");
  list.choice("method", method, {Method::svi, Method::gibbs},
              "lda: with gibbs, a step is a sweep over --batch documents");
  list.integer("terms", terms, {1, max_terms}, "lda: size of the generated vocabulary")
      .by_default(std::to_string(usual.terms));
  list.integer("length", length, {1, 1'000'000}, "lda: tokens in a generated document")
      .by_default(std::to_string(usual.length));
  list.flag("as-trained", as_trained,
            "lda: with the start and learned priors of 'lda train', and generated lengths that are skewed");
  list.include(resident);
}

std::unique_ptr<Workload> open_lda_workload(const LdaBenchSettings& settings, const RoundSize& size,
                                            Runtime& runtime) {
  const bool on_cpu = runtime.device().is_host();
  if (settings.method == Method::gibbs) {
    const Index documents = size.batch.value_or(Index{on_cpu ? 16384 : 1 << 19} * runtime.ranks().size());
    return std::make_unique<SamplerWorkload>(settings, documents, size.steps.value_or(on_cpu ? 8 : 16),
                                             runtime);
  }
  // No more than 'lda train' takes, however many ranks there are.
  const Index batch = size.batch.value_or(
      on_cpu ? std::min(Index{2048} * runtime.ranks().size(), largest_default_batch) : largest_default_batch);
  return std::make_unique<LdaWorkload>(settings, batch, size.steps.value_or(on_cpu ? 16 : 100), runtime);
}

}  // namespace infogeo::topics
