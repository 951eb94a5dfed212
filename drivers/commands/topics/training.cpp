#include "drivers/commands/topics/training.hpp"

#include <algorithm>

#include "drivers/commands/run_report.hpp"
#include "drivers/commands/topics/commands.hpp"
#include "drivers/commands/topics/options.hpp"
#include "engine/io/errors.hpp"
#include "engine/runtime/shared_input.hpp"
#include "engine/topics/vocabulary.hpp"

namespace infogeo::drivers {
namespace {

using topics::CorpusSketch;
using topics::Method;
using topics::ModelFile;
using topics::SampledStart;
using topics::Start;

/// The sampler keeps up to 20 bytes a token in memory, and needs a hundred passes where SVI needs a few.
constexpr Index most_tokens_sampled_by_default = Index{1} << 25;
constexpr Index most_topics_sampled_by_default = 8192;

std::vector<Source> training_inputs(const TopicTrainSettings& settings) {
  std::vector inputs{settings.corpus, settings.validation.corpus, settings.from, settings.seed_words};
  std::erase(inputs, Source());
  return inputs;
}

CorpusFile open_training_corpus(const Source& source, const Runtime& runtime) {
  require_same_on_all_ranks(runtime.ranks(), source);
  CorpusFile corpus(source);
  if (corpus.documents() == 0) throw input_error("{} has no documents", corpus.name());
  return corpus;
}

bool is_too_sparse(const TopicTrainSettings& settings) {
  return settings.eta && *settings.eta < static_cast<double>(least_sampled_eta);
}

}  // namespace

topics::TokenCount count_training_tokens(const CorpusFile& corpus, const Ranks& ranks) {
  return topics::count_tokens(corpus, most_tokens_sampled_by_default, ranks);
}

bool is_sampled_by_default(const TopicTrainSettings& settings, const std::string& model_name,
                           const CorpusFile& corpus, const std::function<topics::TokenCount()>& counted) {
  // A sampler learns fewer by heart, and SVI's heavy start predicts new ones better.
  const Index least_documents =
      std::clamp<Index>(model_name == "lda" ? settings.topics.value_or(100) * 3 / 2 : 0, 32, 256);
  const bool can_sample = settings.svi_flag.empty() && !settings.run.steps && corpus.count_unit() == 1 &&
                          !is_too_sparse(settings) && corpus.documents() >= least_documents &&
                          settings.topics.value_or(1) <= most_topics_sampled_by_default;
  return can_sample && counted().tokens <= most_tokens_sampled_by_default &&
         counted().longest_document <= longest_sampled_document;
}

void TopicTrainSettings::declare_corpus(SettingList& list) {
  list.argument("corpus", corpus, "From 'corpus import' or 'corpus generate'");
}

void TopicTrainSettings::declare_training(SettingList& list, const std::function<void()>& declare_own) {
  list.choice(
          "method", method,
          "Stochastic variational inference or a collapsed sampler; auto goes by the flags, or else samples "
          "unless the corpus is large")
      .operational();
  if (method != Method::svi)
    list.integer("sweeps", sweeps, {1, 1'000'000'000}, "gibbs: passes over the tokens")
        .by_default("80 to 500 by the corpus's size, and 140 more for an HDP")
        .budget();
  list.input("from", from, "FILE",
             "Continue this model on new documents and words; it keeps what it has learned")
      .by_default("none");
  list.flag("allow-seen", allows_seen,
            "Accept training documents for --validation, or as new ones with --from")
      .operational();
  if (method != Method::gibbs) {
    list.noting(svi_flag, [&] {
      list.include(svi);
      list.flag("full-batch", full_batch, "Batch variational inference: one whole update after each pass");
      list.flag("online", online,
                "The corpus is one part of a stream: the updates of --from go on, for one pass");
      list.integer("total-documents", total_documents, {1},
                   "With --online: the documents of the whole stream")
          .by_default("those so far");
      list.choice("start", start,
                  "Start SVI at random, or from a short run of the sampler on a part of the corpus")
          .by_default("sampled for many documents, or with seed words");
      list.choice("word-weights", word_weights,
                  "How topics weigh a word; expected-log is the textbook update");
      list.real("doc-tolerance", fit.tolerance, {0, 1},
                "A document is fitted when its topic counts move less, per token");
      list.integer("doc-iterations", fit.iterations, {1, 1'000'000}, "Most iterations for one document");
      list.include(resident);
      declare_own();
    });
  }
  list.input("validation", validation.corpus, "FILE",
             "Score these held-out documents while training, as 'topics eval' does")
      .by_default("none")
      .operational();
  list.integer("validate-every", validation.every, {1}, "Updates or sweeps between scores")
      .by_default("10, or 1 with --full-batch");
  list.integer("patience", validation.patience, {1}, "Stop when this many scores in a row bring no gain")
      .by_default("never")
      .budget();
  list.real("min-gain", validation.min_gain, {0, 1e3},
            "The least rise over the best score that counts as a gain")
      .budget();
  list.include(run);
}

TopicTraining::TopicTraining(TopicTrainSettings& settings, const std::string& model_name, Runtime& runtime)
    : settings_(settings),
      runtime_(runtime),
      model_name_(model_name),
      given_epochs_(settings.svi.epochs),
      run_(runtime, settings.run, training_inputs(settings)),
      corpus_(open_training_corpus(settings.corpus, runtime)) {
  const Hdf5File* earlier = run_.open_checkpoint(topics::model_format);
  if (earlier != nullptr && earlier->has("/validation") && settings.validation.corpus.empty())
    settings.validation.corpus = Source(earlier->attribute<std::string>("path", "/validation"));
  if (earlier != nullptr) {
    const Hdf5File& file = checkpoint_.emplace(settings.run.output.as_source()).file();
    if (checkpoint_->members() > 0) {
      throw input_error(
          "cannot resume {}: it is the consensus of several runs\nGive it to {} to add documents, or give {} "
          "another name.",
          file.name(), key("from"), key("output"));
    }
    if (const auto stored = file.attribute<std::string>("model"); stored != model_name) {
      throw input_error("cannot resume {}: it comes from '{} train'\nGive {} another name.", file.name(),
                        stored, key("output"));
    }
  }
  if (!settings.from.empty()) continue_earlier_model();
  choose_method();
  if (settings.method == Method::svi) {
    choose_schedule();
  } else if (checkpoint_) {
    settings.sweeps = run_.resumed_budget("sweeps", settings.sweeps);
  } else if (!settings.sweeps) {
    // A sweep takes about as long for a token as for 16 of the words' counts.
    const Index work = 1 + counted().tokens + corpus_.terms() * settings.topics.value_or(100) / 16;
    settings.sweeps = std::clamp<Index>(400'000'000 / work / 20 * 20, 80, 500);
    if (model_name == "hdp") *settings.sweeps += 140;  // for its search
  }

  topics::ValidationSettings& validation = settings_.validation;
  if (!validation.corpus.empty()) {
    validation.every = validation.every.value_or(settings_.full_batch ? 1 : 10);
  } else if (validation.every || validation.patience) {
    throw input_error("{} and {} need {}\n'corpus split' holds documents out for it.", key("validate-every"),
                      key("patience"), key("validation"));
  }
}

void TopicTraining::continue_earlier_model() {
  settings_.validation.is_of_continued_model = true;
  if (!checkpoint_) earlier_.emplace(open_topic_model(settings_.from, runtime_));
  if (earlier_ && settings_.online && earlier_->members() > 0)
    throw input_error(
        "{0} cannot go on from {1}: it is the consensus of several runs, and has no updates of its "
        "own\nLeave {0} out.",
        key("online"), settings_.from);
  // A checkpoint has the words of both.
  new_words_ = topics::extend_vocabulary(topics::Vocabulary::of(earlier_ ? *earlier_ : *checkpoint_), corpus_,
                                         runtime_.ranks());
}

const topics::TokenCount& TopicTraining::counted() {
  if (!counted_) counted_ = count_training_tokens(corpus_, runtime_.ranks());
  return *counted_;
}

void TopicTraining::choose_method() {
  Method& method = settings_.method;
  if (checkpoint_) {
    const Method stored = checkpoint_->is_sampled() ? Method::gibbs : Method::svi;
    if (method != Method::automatic && method != stored)
      throw input_error("cannot resume {}: {} was {} and is now {}\nLeave it out, or give {} another name.",
                        checkpoint_->file().name(), key("method"), stored, method, key("output"));
    method = stored;
  } else if (method == Method::automatic && settings_.sweeps) {
    method = Method::gibbs;
  } else if (method == Method::automatic) {
    const bool samples = is_sampled_by_default(settings_, model_name_, corpus_, [&] { return counted(); });
    method = samples ? Method::gibbs : Method::svi;
  }
  if (method == Method::svi && settings_.sweeps)
    throw input_error("{} is for the sampler, and this run is by SVI\nGive {} instead.", key("sweeps"),
                      key("epochs"));
  if (method == Method::gibbs && !settings_.svi_flag.empty())
    throw input_error("{} is for SVI, and this run is by the sampler\nLeave it out, or start a run with {}.",
                      key(settings_.svi_flag), key("method", "svi"));
  if (method == Method::gibbs && is_too_sparse(settings_))
    throw input_error("the sampler needs an {} of at least {}\nRaise it, or give {}.", key("eta"),
                      least_sampled_eta, key("method", "svi"));
}

void TopicTraining::choose_schedule() {
  SviSettings& svi = settings_.svi;
  if (settings_.full_batch) {
    const bool is_recorded = settings_.run.resume && svi.batch && svi.kappa == 0;
    if (!is_recorded && (svi.batch || svi.kappa != SviSettings().kappa || svi.tau != SviSettings().tau))
      throw input_error("{} takes whole steps, so {}, {} and {} do not go with it", key("full-batch"),
                        key("batch"), key("kappa"), key("tau"));
    svi.batch = corpus_.documents();
    svi.kappa = 0;
  }
  if (settings_.online) {
    if (settings_.full_batch)
      throw input_error("{} and {} do not go together", key("online"), key("full-batch"));
    svi.batch = svi.batch.value_or(std::clamp<Index>(corpus_.documents() / 50, 256, largest_default_batch));
    svi.epochs = svi.epochs.value_or(1);
  } else if (settings_.total_documents) {
    throw input_error("{} needs {}", key("total-documents"), key("online"));
  }
  svi.choose_defaults(corpus_.documents(), settings_.run.steps);
}

void TopicTraining::choose_start(bool is_seeded) {
  const bool can_sample = settings_.from.empty() && corpus_.count_unit() == 1;
  if (settings_.start == Start::sampled && !can_sample)
    throw input_error("{} needs whole counts, and does not go with {}", key("start", "sampled"), key("from"));
  if (checkpoint_ || settings_.start || !can_sample ||
      settings_.word_weights != WordWeighting::posterior_mean)
    return;
  // It takes about as long as a pass over 100,000 documents. But seeded topics keep closer to their themes.
  Index least_documents = (given_epochs_ && !settings_.is_in_sweep) || settings_.online ? 100'000 : 5000;
  if (is_seeded) least_documents = 256;
  if (corpus_.documents() >= least_documents && SampledStart::suits(*settings_.topics, corpus_.terms()) &&
      counted().tokens / corpus_.documents() < 10'000 &&
      counted().longest_document <= longest_sampled_document)
    settings_.start = Start::sampled;
}

Attributes TopicTraining::recorded() const {
  SettingList list;
  list.include(settings_);
  Attributes attributes = list.recorded();
  attributes["model"] = model_name_;
  return attributes;
}

void TopicTraining::require_same_settings() const {
  const Hdf5File& file = checkpoint_->file();
  if (!file.has("/validation") && !settings_.validation.corpus.empty())
    throw input_error("cannot resume {}: it was trained without {}\nLeave that out, or give {} another name.",
                      file.name(), key("validation"), key("output"));
  SettingList list;
  list.include(settings_);
  require_same(run_, list);
}

void TopicTraining::require_new(const CorpusSketch& sketch) const {
  if (!earlier_ || settings_.allows_seen || settings_.total_documents) return;
  if (new_words_ > 0) return topics::require_new_documents(*earlier_, corpus_, runtime_);
  sketch.require_unseen(CorpusSketch::read(earlier_->file()), corpus_.name(), settings_.from.label(), "new",
                        corpus_.is_renumbered());
}

/// The parts of a stream must agree on the model and the step sizes.
void TopicTraining::match_earlier_part(const ModelFile& earlier) const {
  const Hdf5File& file = earlier.file();
  const auto refuse = [&](const std::string& reason) {
    throw input_error("{} cannot go on from {}: {}", key("online"), file.name(), reason);
  };
  if (const auto kind = file.attribute<std::string>("model"); kind != model_name_)
    refuse(fmt::format("it comes from '{} train'", kind));
  if (!earlier.is_sampled() && !file.attributes("/state").contains("steps"))
    refuse(fmt::format("it does not count its documents; {} it for a step", key("resume")));
  if (file.has("/state/inherited")) refuse(fmt::format("it was itself continued without {}", key("online")));
  const Attributes now = recorded();
  const Attributes before = file.attributes();
  for (std::string name : {"topics", "alpha", "eta", "learn_eta", "omega", "doc_topics", "kappa", "tau"}) {
    if (!now.contains(name) || !before.contains(name) || now.at(name) == before.at(name)) continue;
    const std::string change =
        fmt::format("was {} and is now {}", to_text(before.at(name)), to_text(now.at(name)));
    std::ranges::replace(name, '_', '-');
    refuse(fmt::format("{} {}\nRepeat its settings.", key(name), change));
  }
}

Report TopicTraining::finish_by_sampling(topics::ChainSettings chain) {
  chain.is_long_run = *settings_.sweeps >= topics::sweeps_of_a_long_run;
  if (chain.omega && !chain.is_long_run && !checkpoint_)
    runtime_.note(fmt::format("in under {} sweeps, an HDP splits only the topics that clearly are two",
                              topics::sweeps_of_a_long_run));
  if (checkpoint_) require_same_settings();
  run_.plan_checkpoints(corpus_.terms() * ((chain.inherits ? 12 : 8) * chain.topics + 16) +
                        2 * counted().tokens);
  topics::SamplerJob job(settings_, chain, corpus_, runtime_);
  const topics::TokenShard& shard = job.chain().shard();
  require_new(shard.sketch);
  if (earlier_) job.record().follow(*earlier_);
  if (checkpoint_) {
    job.resume(*checkpoint_);
    checkpoint_.reset();
  } else {
    job.chain().start(earlier());
  }
  const RunResult result = run_.finish(job, recorded());
  const Ranks& ranks = runtime_.ranks();
  const Index mine = shard.tokens.documents();
  return describe(
      result, job.record(), job.chain().topics_in_use(),
      {ranks.from_each(result.items / shard.size.documents * mine), ranks.from_each(mine),
       ranks.from_each(std::string(runtime_.device().is_host() ? "host" : "gpu")), job.is_sharded()});
}

Report TopicTraining::finish_by_svi(topics::TopicModel& model, const topics::ChainSettings& start) {
  choose_start(!start.seeds.empty());
  if (checkpoint_) {
    require_same_settings();
    settings_.svi.resume_epochs(run_, given_epochs_, settings_.run.steps, corpus_.documents());
  }
  run_.plan_checkpoints(corpus_.terms() * ((model.inherits() ? 12 : 8) * *settings_.topics + 16));
  runtime_.collective();  // a refusal comes before the corpus is read
  topics::TopicJob job(settings_, model, corpus_, runtime_);
  require_new(job.shard().sketch());
  if (earlier_) job.record().follow(*earlier_);
  if (checkpoint_) {
    job.resume(*checkpoint_);
    checkpoint_.reset();
  } else if (settings_.online && earlier_) {
    match_earlier_part(*earlier_);
    job.follow(*earlier_);
  } else if (settings_.start == Start::sampled) {
    job.start_from(SampledStart(start, corpus_, counted().tokens, runtime_).chain());
  } else {
    job.start();
  }
  const RunResult result = run_.finish(job, recorded());
  if (result.status.complete && job.share_of_start() > 0.5) {
    runtime_.note(
        fmt::format("after {} updates the topics are still {:.0f}% their random start; more {} would help",
                    result.steps, 100 * job.share_of_start(), key("epochs")));
  }
  const Ranks& ranks = runtime_.ranks();
  return describe(result, job.record(), model.topics_in_use(),
                  {ranks.from_each(job.documents_fitted()), ranks.from_each(job.shard().documents_read()),
                   ranks.from_each(job.shard().home_name()), job.is_sharded()});
}

Report TopicTraining::describe(const RunResult& run, const topics::TrainingRecord& record,
                               Index topics_in_use, const ByRank& by_rank) const {
  const CorpusSize& size = record.corpus_size();
  const std::vector<topics::ValidationScore> scores = record.validation_scores();
  const SviSettings& svi = settings_.svi;
  const double rate = run.items > 0 ? static_cast<double>(run.items) / run.seconds : 0;
  Report report{{{"file", settings_.run.output.label},
                 {"steps", run.steps},
                 {"seconds", run.seconds},
                 {"documents_per_second", rate},
                 {"device", runtime_.device().kind()},
                 {"device_name", runtime_.device().name()},
                 {"ranks", runtime_.ranks().size()},
                 {"threads", runtime_.threads()},
                 {"collective", name_of(runtime_.collective().method())},
                 {"complete", run.status.complete},
                 {"stop_reason", run.status.stop_reason},
                 {"topics", *settings_.topics},
                 {"topics_in_use", topics_in_use},
                 {"method", name_of(settings_.method)},
                 {"empty_documents", size.empty_documents},
                 {"documents_fitted_by_rank", by_rank.documents_fitted},
                 {"documents_read_by_rank", by_rank.documents_read},
                 {"shard_by_rank", by_rank.homes},
                 {"topics_sharded", by_rank.topics_are_sharded}}};
  const std::string topic_count =
      model_name_ == "hdp" ? fmt::format("{} of {} topics in use", topics_in_use, *settings_.topics)
                           : fmt::format("{} topics", topics_in_use);
  report.text = fmt::format("{}: {} after {} ", settings_.run.output.label, topic_count, run.steps);
  if (settings_.sweeps) {
    const Index length = size.tokens;
    report.json.update(
        {{"sweeps", *settings_.sweeps},
         {"tokens_per_second", rate * static_cast<double>(length) / static_cast<double>(size.documents)}});
    report.text += fmt::format("sweep{} of the collapsed sampler ({} planned)\n", run.steps == 1 ? "" : "s",
                               *settings_.sweeps);
  } else {
    report.json.update({{"batch", *svi.batch}, {"epochs", *svi.epochs}});
    report.text += fmt::format("steps of SVI (batch {}, {} epochs planned)\n", *svi.batch, *svi.epochs);
  }
  if (run.items > 0) {
    report.text +=
        fmt::format("Fitted {} documents in {:.2f} s, {:.0f} a second.\n", run.items, run.seconds, rate);
  }
  if (earlier_) report.json["new_words"] = new_words_;
  if (new_words_ > 0)
    report.text +=
        fmt::format("The vocabulary has grown from {} words to {}.\n", earlier_->terms(), corpus_.terms());
  if (size.empty_documents > 0) {
    report.text += fmt::format("{} of the {} documents are empty.\n", size.empty_documents, size.documents);
  }
  for (const auto& [step, documents, log_likelihood] : scores)
    report.json["validation"].push_back(
        {{"step", step}, {"documents", documents}, {"heldout_log_likelihood", log_likelihood}});
  if (!scores.empty()) {
    report.text +=
        fmt::format("Held-out log likelihood at step {}: {:.4f} nats per word.{}\n", scores.back().step,
                    scores.back().log_likelihood,
                    run.status.stop_reason == "patience" ? " It had stopped rising, so training ended." : "");
  }
  if (!run.status.complete) {
    report.status = stopped_early;
    report.text +=
        fmt::format("Stopped early ({}) with a checkpoint; add --resume to go on.\n", run.status.stop_reason);
  }
  return report;
}

}  // namespace infogeo::drivers
