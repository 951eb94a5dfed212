#include "engine/topics/lda.hpp"

#include <fmt/format.h>

#include "engine/runtime/shared_input.hpp"
#include "engine/topics/detail/lda_job.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::topics {
namespace {

/// Refuses a resume that would change the run. Without --epochs, the run keeps the budget that it had.
void match_checkpoint(LdaSettings& settings, bool epochs_given, Index documents, Index seed,
                      const Hdf5File& file) {
  SettingList list;
  settings.declare(list);
  list.integer("seed", seed, {0}, "");
  list.require_same(file.attributes(), file.name());

  const auto epochs = file.attribute<Index>("epochs");
  if (!epochs_given) {
    settings.svi.epochs = std::max(epochs, settings.svi.epochs_to_reach(settings.run.steps, documents));
  } else if (*settings.svi.epochs < epochs) {
    throw InputError(fmt::format("cannot resume {}: --epochs was {} and is now {}\nA budget can only grow.",
                                 file.name(), epochs, *settings.svi.epochs));
  }
}

}  // namespace

void FitSettings::declare(SettingList& list) {
  list.real("doc-tolerance", tolerance, {0, 1},
            "A document is fitted when its topic counts move less, per token");
  list.integer("doc-iterations", iterations, {1, 1'000'000}, "Most iterations for one document");
}

void declare_resident(SettingList& list, std::string& resident) {
  list.choice("resident", resident, {"auto", "yes", "host", "no"},
              "Keep each rank's shard on its GPU if it fits, else in the host's memory (auto: up to 512 "
              "MiB), rather than stream it")
      .operational();
}

void LdaSettings::declare(SettingList& list) {
  list.argument("corpus", corpus, "From 'corpus import' or 'corpus generate'");
  list.integer("topics", topics, {1, max_topics}, "Number of topics, K");
  list.real("alpha", alpha, {1e-9, 1e6}, "Prior count of each topic in a document").by_default("1/K");
  list.real("eta", eta, {1e-9, 1e6}, "Prior count of each word in a topic");
  svi.declare(list);
  list.choice("word-weights", word_weights, {"posterior-mean", "expected-log"},
              "How topics weigh a word; expected-log is the textbook update");
  fit.declare(list);
  declare_resident(list, resident);
  run.declare(list);
}

WordWeighting word_weighting(const std::string& name) {
  return name == "expected-log" ? WordWeighting::expected_log : WordWeighting::posterior_mean;
}

LdaResult train_lda(LdaSettings settings, Runtime& runtime) {
  Run run(runtime, settings.run, {settings.corpus});
  require_same_on_all_ranks(runtime.ranks(), settings.corpus);
  const CorpusFile corpus(settings.corpus);
  if (corpus.documents() == 0) throw InputError(fmt::format("{} has no documents", corpus.name()));

  const bool epochs_given = settings.svi.epochs.has_value();
  if (!settings.alpha) settings.alpha = 1.0 / static_cast<double>(settings.topics);
  settings.svi.choose_defaults(corpus.documents(), settings.run.steps);

  std::optional<ModelFile> checkpoint;
  RunStatus stored;
  if (run.resumes()) {
    require_same_on_all_ranks(runtime.ranks(), settings.run.output.path);
    const Hdf5File& file = checkpoint.emplace(settings.run.output.path).file();
    match_checkpoint(settings, epochs_given, corpus.documents(), runtime.seed(), file);
    stored = RunStatus::of(file);
  }

  run.plan_checkpoints(corpus.terms() * (8 * settings.topics + 16));
  runtime.collective();  // a refusal comes before the corpus is read
  LdaJob job(settings, corpus, runtime);
  if (checkpoint) {
    job.resume(*checkpoint);
    checkpoint.reset();
    runtime.note(fmt::format("resuming {} after step {}", settings.run.output.path, job.steps_done()));
  } else {
    job.start();
  }
  const RunResult result = run.finish(job, stored);
  if (result.status.complete && job.share_of_start() > 0.5) {
    runtime.note(fmt::format(
        "after {} updates the topics are still {:.0f}% their random start; more --epochs would help",
        result.steps, 100 * job.share_of_start()));
  }
  return {result,
          settings,
          job.shard().size(),
          runtime.ranks().from_each(job.documents_fitted()),
          runtime.ranks().from_each(job.shard().documents_read()),
          runtime.ranks().from_each(job.shard().home_name())};
}

}  // namespace infogeo::topics
