#include "engine/topics/detail/training_run.hpp"

#include <fmt/format.h>

#include "engine/runtime/shared_input.hpp"
#include "engine/topics/detail/corpus_sample.hpp"
#include "engine/topics/detail/inputs.hpp"
#include "engine/topics/detail/sampled_start.hpp"
#include "engine/topics/detail/sampler_job.hpp"
#include "engine/topics/detail/topic_job.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::topics {
namespace {

/// The sampler keeps up to 20 bytes a token in memory, and needs a hundred passes where SVI needs a few.
constexpr Index most_tokens_sampled_by_default = Index{1} << 25;
constexpr Index most_topics_sampled_by_default = 8192;

std::vector<std::string> training_inputs(const TrainSettings& settings) {
  std::vector inputs{settings.corpus, settings.validation.corpus, settings.from};
  std::erase(inputs, "");
  return inputs;
}

CorpusFile open_training_corpus(const std::string& path, const Runtime& runtime) {
  require_same_on_all_ranks(runtime.ranks(), path);
  CorpusFile corpus(path);
  if (corpus.documents() == 0) throw InputError(fmt::format("{} has no documents", corpus.name()));
  return corpus;
}

}  // namespace

TrainingRun::TrainingRun(TrainSettings& settings, const std::string& model_name, Runtime& runtime)
    : settings_(settings),
      runtime_(runtime),
      model_name_(model_name),
      given_epochs_(settings.svi.epochs),
      run_(runtime, settings.run, training_inputs(settings)),
      corpus_(open_training_corpus(settings.corpus, runtime)) {
  const Hdf5File* earlier = run_.open_checkpoint(model_format);
  if (earlier != nullptr && earlier->has("/validation") && settings.validation.corpus.empty())
    settings.validation.corpus = earlier->attribute<std::string>("path", "/validation");
  if (earlier != nullptr) {
    const Hdf5File& file = checkpoint_.emplace(settings.run.output.label).file();
    if (const auto stored = file.attribute<std::string>("model"); stored != model_name) {
      throw InputError(fmt::format("cannot resume {}: it comes from '{} train'\nGive {} another name.",
                                   file.name(), stored, key("output")));
    }
  }
  choose_method();
  if (settings.method == "svi") {
    choose_schedule();
  } else if (checkpoint_) {
    settings.sweeps = run_.resumed_budget("sweeps", settings.sweeps);
  } else if (!settings.sweeps) {
    // A sweep takes about as long for a token as for 16 of the words' counts.
    const Index work = 1 + count_tokens() + corpus_.terms() * settings.topics.value_or(100) / 16;
    settings.sweeps = std::clamp<Index>(400'000'000 / work / 20 * 20, 80, 500);
    if (model_name == "hdp") *settings.sweeps += 140;  // for its search
  }

  ValidationSettings& validation = settings_.validation;
  if (!validation.corpus.empty()) {
    validation.every = validation.every.value_or(settings_.full_batch ? 1 : 10);
  } else if (validation.every || validation.patience) {
    throw InputError(fmt::format("{} and {} need {}\n'corpus split' holds documents out for it.",
                                 key("validate-every"), key("patience"), key("validation")));
  }
}

Index TrainingRun::count_tokens() {
  if (tokens_) return *tokens_;
  Index tokens = 0;
  Index longest = 0;
  runtime_.ranks().on_root([&] {
    if (corpus_.nonzeros() <= most_tokens_sampled_by_default) {
      for_each_document(corpus_, [&](Index /*row*/, const Document& document) {
        const Index length = std::reduce(document.counts.begin(), document.counts.end(), Index{0});
        tokens += length;
        longest = std::max(longest, length);
      });
      return;
    }
    CorpusSize size;
    for_each_document(CorpusSample(corpus_, std::min<Index>(corpus_.documents(), 512)),
                      [&](Index /*row*/, const Document& document) { size.count(document); });
    tokens = std::max(size.tokens / size.documents * corpus_.documents(), corpus_.nonzeros());
  });
  longest_ = runtime_.ranks().sum(longest);
  return *(tokens_ = runtime_.ranks().sum(tokens));
}

void TrainingRun::choose_method() {
  std::string& method = settings_.method;
  const bool is_too_sparse = settings_.eta && *settings_.eta < static_cast<double>(least_sampled_eta);
  if (checkpoint_) {
    const std::string stored = checkpoint_->is_sampled() ? "gibbs" : "svi";
    if (method != "auto" && method != stored)
      throw InputError(
          fmt::format("cannot resume {}: {} was {} and is now {}\nLeave it out, or give {} another name.",
                      checkpoint_->file().name(), key("method"), stored, method, key("output")));
    method = stored;
  } else if (method == "auto" && settings_.sweeps) {
    method = "gibbs";
  } else if (method == "auto") {
    // A sampler learns fewer by heart, and SVI's heavy start predicts new ones better.
    const Index least_documents =
        std::clamp<Index>(model_name_ == "lda" ? settings_.topics.value_or(100) * 3 / 2 : 0, 32, 256);
    const bool can_sample = settings_.svi_flag.empty() && !settings_.run.steps && corpus_.count_unit() == 1 &&
                            !is_too_sparse && corpus_.documents() >= least_documents &&
                            settings_.topics.value_or(1) <= most_topics_sampled_by_default;
    method =
        can_sample && count_tokens() <= most_tokens_sampled_by_default && longest_ <= longest_sampled_document
            ? "gibbs"
            : "svi";
  }
  if (method == "svi" && settings_.sweeps)
    throw InputError(fmt::format("{} is for the sampler, and this run is by SVI\nGive {} instead.",
                                 key("sweeps"), key("epochs")));
  if (method == "gibbs" && !settings_.svi_flag.empty())
    throw InputError(
        fmt::format("{} is for SVI, and this run is by the sampler\nLeave it out, or start a run with {}.",
                    key(settings_.svi_flag), key("method", "svi")));
  if (method == "gibbs" && is_too_sparse)
    throw InputError(fmt::format("the sampler needs an {} of at least {}\nRaise it, or give {}.", key("eta"),
                                 least_sampled_eta, key("method", "svi")));
}

void TrainingRun::choose_schedule() {
  SviSettings& svi = settings_.svi;
  if (settings_.full_batch) {
    const bool is_recorded = settings_.run.resume && svi.batch && svi.kappa == 0;
    if (!is_recorded && (svi.batch || svi.kappa != SviSettings().kappa || svi.tau != SviSettings().tau))
      throw InputError(fmt::format("{} takes whole steps, so {}, {} and {} do not go with it",
                                   key("full-batch"), key("batch"), key("kappa"), key("tau")));
    svi.batch = corpus_.documents();
    svi.kappa = 0;
  }
  if (settings_.online) {
    if (settings_.full_batch)
      throw InputError(fmt::format("{} and {} do not go together", key("online"), key("full-batch")));
    svi.batch = svi.batch.value_or(std::clamp<Index>(corpus_.documents() / 50, 256, largest_default_batch));
    svi.epochs = svi.epochs.value_or(1);
  } else if (settings_.total_documents) {
    throw InputError(fmt::format("{} needs {}", key("total-documents"), key("online")));
  }
  svi.choose_defaults(corpus_.documents(), settings_.run.steps);
}

void TrainingRun::choose_start() {
  const bool can_sample = settings_.from.empty() && corpus_.count_unit() == 1;
  if (settings_.start == "sampled" && !can_sample)
    throw InputError(
        fmt::format("{} needs whole counts, and does not go with {}", key("start", "sampled"), key("from")));
  if (checkpoint_ || !settings_.start.empty() || !can_sample || settings_.word_weights != "posterior-mean")
    return;
  // It takes about as long as a pass over 100,000 documents.
  const Index least_documents = given_epochs_ || settings_.online ? 100'000 : 5000;
  if (corpus_.documents() >= least_documents && SampledStart::suits(*settings_.topics, corpus_.terms()) &&
      count_tokens() / corpus_.documents() < 10'000 && longest_ <= longest_sampled_document)
    settings_.start = "sampled";
}

void TrainingRun::require_same_validation() const {
  const Hdf5File& file = checkpoint_->file();
  if (!file.has("/validation") && !settings_.validation.corpus.empty())
    throw InputError(
        fmt::format("cannot resume {}: it was trained without {}\nLeave that out, or give {} another name.",
                    file.name(), key("validation"), key("output")));
}

void TrainingRun::require_new(const CorpusSketch& sketch) const {
  if (!checkpoint_ && !settings_.from.empty() && !settings_.allows_seen && !settings_.total_documents)
    sketch.require_unseen(CorpusSketch::read(open_model(settings_.from, runtime_).file()), corpus_.name(),
                          settings_.from, "new");
}

/// The parts of a stream must agree on the model and the step sizes.
void TrainingRun::match_earlier_part(TopicModel& model, const ModelFile& earlier) {
  const Hdf5File& file = earlier.file();
  const auto refuse = [&](const std::string& reason) {
    throw InputError(fmt::format("{} cannot go on from {}: {}", key("online"), file.name(), reason));
  };
  if (const auto kind = file.attribute<std::string>("model"); kind != model.name())
    refuse(fmt::format("it comes from '{} train'", kind));
  if (!earlier.is_sampled() && !file.attributes("/state").contains("steps"))
    refuse(fmt::format("it does not count its documents; {} it for a step", key("resume")));
  if (file.has("/state/inherited")) refuse(fmt::format("it was itself continued without {}", key("online")));
  SettingList list;
  list.include(model);
  const Attributes now = list.recorded();
  const Attributes before = file.attributes();
  for (std::string key : {"topics", "alpha", "eta", "learn_eta", "omega", "doc_topics", "kappa", "tau"}) {
    if (!now.contains(key) || !before.contains(key) || now.at(key) == before.at(key)) continue;
    const std::string change =
        fmt::format("was {} and is now {}", to_text(before.at(key)), to_text(now.at(key)));
    std::ranges::replace(key, '_', '-');
    refuse(fmt::format("{} {}\nRepeat its settings.", infogeo::key(key), change));
  }
}

TrainResult TrainingRun::finish(ChainSettings chain, SettingList& list, const ModelFile* earlier) {
  chain.is_long_run = *settings_.sweeps >= sweeps_of_a_long_run;
  if (chain.omega && !chain.is_long_run && !checkpoint_)
    runtime_.note(fmt::format("in under {} sweeps, an HDP splits only the topics that clearly are two",
                              sweeps_of_a_long_run));
  Attributes attributes = list.recorded();
  attributes.insert({{"model", model_name_}, {"method", "gibbs"}});
  if (checkpoint_) {
    require_same_validation();
    run_.require_same_with_seed(list);
  }
  run_.plan_checkpoints(corpus_.terms() * ((chain.inherits ? 12 : 8) * chain.topics + 16) +
                        2 * count_tokens());
  SamplerJob job(settings_, chain, attributes, corpus_, runtime_);
  const TokenShard& shard = job.chain().shard();
  require_new(shard.sketch);
  if (checkpoint_) {
    job.resume(*checkpoint_);
    checkpoint_.reset();
  } else {
    job.chain().start(earlier);
  }
  const RunResult result = run_.finish(job);
  const Ranks& ranks = runtime_.ranks();
  const Index mine = shard.tokens.documents();
  return {result,
          settings_,
          shard.size,
          job.chain().topics_in_use(),
          job.record().validation_scores(),
          ranks.from_each(result.items / shard.size.documents * mine),
          ranks.from_each(mine),
          ranks.from_each(std::string(runtime_.device().is_host() ? "host" : "gpu")),
          job.is_sharded()};
}

TrainResult TrainingRun::finish(TopicModel& model, ChainSettings start) {
  choose_start();
  if (checkpoint_) {
    require_same_validation();
    run_.require_same(model);
    settings_.svi.resume_epochs(run_, given_epochs_, settings_.run.steps, corpus_.documents());
  }
  run_.plan_checkpoints(corpus_.terms() * ((model.inherits() ? 12 : 8) * *settings_.topics + 16));
  runtime_.collective();  // a refusal comes before the corpus is read
  TopicJob job(settings_, model, corpus_, runtime_);
  require_new(job.shard().sketch());
  if (checkpoint_) {
    job.resume(*checkpoint_);
    checkpoint_.reset();
  } else if (settings_.online && !settings_.from.empty()) {
    const ModelFile earlier = open_model(settings_.from, runtime_);
    match_earlier_part(model, earlier);
    job.follow(earlier);
  } else if (settings_.start == "sampled") {
    job.start_from(SampledStart(start, corpus_, count_tokens(), runtime_).chain());
  } else {
    job.start();
  }
  const RunResult result = run_.finish(job);
  if (result.status.complete && job.share_of_start() > 0.5) {
    runtime_.note(
        fmt::format("after {} updates the topics are still {:.0f}% their random start; more {} would help",
                    result.steps, 100 * job.share_of_start(), key("epochs")));
  }
  const Ranks& ranks = runtime_.ranks();
  return {result,
          settings_,
          job.shard().size(),
          model.topics_in_use(),
          job.record().validation_scores(),
          ranks.from_each(job.documents_fitted()),
          ranks.from_each(job.shard().documents_read()),
          ranks.from_each(job.shard().home_name()),
          job.is_sharded()};
}

}  // namespace infogeo::topics
