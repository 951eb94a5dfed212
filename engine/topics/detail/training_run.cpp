#include "engine/topics/detail/training_run.hpp"

#include <fmt/format.h>

#include "engine/runtime/shared_input.hpp"
#include "engine/topics/detail/inputs.hpp"
#include "engine/topics/detail/topic_job.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::topics {
namespace {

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
      given_epochs_(settings.svi.epochs),
      run_(runtime, settings.run, training_inputs(settings)),
      corpus_(open_training_corpus(settings.corpus, runtime)) {
  const Hdf5File* earlier = run_.open_checkpoint(model_format);
  if (earlier != nullptr && earlier->has("/validation") && settings.validation.corpus.empty())
    settings.validation.corpus = earlier->attribute<std::string>("path", "/validation");
  choose_schedule();
  if (earlier == nullptr) return;
  const Hdf5File& file = checkpoint_.emplace(settings.run.output.path).file();
  if (const auto stored = file.attribute<std::string>("model"); stored != model_name) {
    throw InputError(fmt::format("cannot resume {}: it comes from '{} train'\nGive -o another name.",
                                 file.name(), stored));
  }
}

void TrainingRun::choose_schedule() {
  SviSettings& svi = settings_.svi;
  if (settings_.full_batch) {
    const bool is_recorded = settings_.run.resume && svi.batch && svi.kappa == 0;
    if (!is_recorded && (svi.batch || svi.kappa != SviSettings().kappa || svi.tau != SviSettings().tau))
      throw InputError("--full-batch takes whole steps, so --batch, --kappa and --tau do not go with it");
    svi.batch = corpus_.documents();
    svi.kappa = 0;
  }
  if (settings_.online) {
    if (settings_.full_batch) throw InputError("--online and --full-batch do not go together");
    svi.batch = svi.batch.value_or(std::clamp<Index>(corpus_.documents() / 50, 256, 16384));
    svi.epochs = svi.epochs.value_or(1);
  } else if (settings_.total_documents) {
    throw InputError("--total-documents needs --online");
  }
  svi.choose_defaults(corpus_.documents(), settings_.run.steps);

  ValidationSettings& validation = settings_.validation;
  if (!validation.corpus.empty()) {
    validation.every = validation.every.value_or(settings_.full_batch ? 1 : 10);
  } else if (validation.every || validation.patience) {
    throw InputError(
        "--validate-every and --patience need --validation\n'corpus split' holds documents out for it.");
  }
}

/// Refuses a resume that would change the run.
void TrainingRun::match_checkpoint(TopicModel& model) {
  const Hdf5File& file = checkpoint_->file();
  if (!file.has("/validation") && !settings_.validation.corpus.empty())
    throw InputError(fmt::format(
        "cannot resume {}: it was trained without --validation\nLeave that out, or give -o another name.",
        file.name()));
  run_.require_same(model);
  settings_.svi.resume_epochs(run_, given_epochs_, settings_.run.steps, corpus_.documents());
}

/// The parts of a stream must agree on the model and the step sizes.
void TrainingRun::match_earlier_part(TopicModel& model, const ModelFile& earlier) {
  const Hdf5File& file = earlier.file();
  const auto refuse = [&](const std::string& reason) {
    throw InputError(fmt::format("--online cannot go on from {}: {}", file.name(), reason));
  };
  if (const auto kind = file.attribute<std::string>("model"); kind != model.name())
    refuse(fmt::format("it comes from '{} train'", kind));
  if (!file.attributes("/state").contains("steps"))
    refuse("it does not count its documents; --resume it for a step");
  if (file.has("/state/inherited")) refuse("it was itself continued without --online");
  SettingList list;
  model.declare(list);
  const Attributes now = list.recorded();
  const Attributes before = file.attributes();
  for (std::string key : {"topics", "alpha", "eta", "learn_eta", "omega", "doc_topics", "kappa", "tau"}) {
    if (!now.contains(key) || !before.contains(key) || now.at(key) == before.at(key)) continue;
    const std::string change =
        fmt::format("was {} and is now {}", to_text(before.at(key)), to_text(now.at(key)));
    std::ranges::replace(key, '_', '-');
    refuse(fmt::format("--{} {}\nRepeat its settings.", key, change));
  }
}

TrainResult TrainingRun::finish(TopicModel& model) {
  if (checkpoint_) match_checkpoint(model);
  run_.plan_checkpoints(corpus_.terms() * ((model.inherits() ? 12 : 8) * *settings_.topics + 16));
  runtime_.collective();  // a refusal comes before the corpus is read
  TopicJob job(settings_, model, corpus_, runtime_);
  if (!checkpoint_ && !settings_.from.empty() && !settings_.allows_seen && !settings_.total_documents)
    job.shard().sketch().require_unseen(CorpusSketch::read(open_model(settings_.from, runtime_).file()),
                                        corpus_.name(), settings_.from, "new");
  if (checkpoint_) {
    job.resume(*checkpoint_);
    checkpoint_.reset();
  } else if (settings_.online && !settings_.from.empty()) {
    const ModelFile earlier = open_model(settings_.from, runtime_);
    match_earlier_part(model, earlier);
    job.follow(earlier);
  } else {
    job.start();
  }
  const RunResult result = run_.finish(job);
  if (result.status.complete && job.share_of_start() > 0.5) {
    runtime_.note(fmt::format(
        "after {} updates the topics are still {:.0f}% their random start; more --epochs would help",
        result.steps, 100 * job.share_of_start()));
  }
  const Ranks& ranks = runtime_.ranks();
  return {result,
          settings_,
          job.shard().size(),
          model.topics_in_use(),
          job.validation_scores(),
          ranks.from_each(job.documents_fitted()),
          ranks.from_each(job.shard().documents_read()),
          ranks.from_each(job.shard().home_name())};
}

}  // namespace infogeo::topics
