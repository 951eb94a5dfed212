#include "engine/topics/training.hpp"

namespace infogeo::topics {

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

WordWeighting word_weighting(const std::string& name) {
  return name == "expected-log" ? WordWeighting::expected_log : WordWeighting::posterior_mean;
}

void ValidationSettings::declare(SettingList& list) {
  list.text("validation", corpus, "FILE",
            "Score these held-out documents while training, as 'topics eval' does")
      .by_default("none")
      .operational();
  list.integer("validate-every", every, {1}, "Updates or sweeps between scores")
      .by_default("10, or 1 with --full-batch");
  list.integer("patience", patience, {1}, "Stop when this many scores in a row bring no gain")
      .by_default("never")
      .budget();
  list.real("min-gain", min_gain, {0, 1e3}, "The least rise over the best score that counts as a gain")
      .budget();
}

void TrainSettings::declare_corpus(SettingList& list) {
  list.argument("corpus", corpus, "From 'corpus import' or 'corpus generate'");
}

void TrainSettings::declare_training(SettingList& list, const std::function<void()>& declare_own) {
  list.choice(
          "method", method, {"auto", "svi", "gibbs"},
          "Stochastic variational inference or a collapsed sampler; auto goes by the flags, or else samples "
          "unless the corpus is large")
      .operational();
  if (method != "svi")
    list.integer("sweeps", sweeps, {1, 1'000'000'000}, "gibbs: passes over the tokens")
        .by_default("80 to 500 by the corpus's size, and 140 more for an HDP")
        .budget();
  list.text("from", from, "FILE", "Continue this model on new documents; it keeps what it has learned")
      .by_default("none");
  list.flag("allow-seen", allows_seen,
            "Accept training documents for --validation, or as new ones with --from")
      .operational();
  if (method != "gibbs") {
    list.noting(svi_flag, [&] {
      list.include(svi);
      list.flag("full-batch", full_batch, "Batch variational inference: one whole update after each pass");
      list.flag("online", online,
                "The corpus is one part of a stream: the updates of --from go on, for one pass");
      list.integer("total-documents", total_documents, {1},
                   "With --online: the documents of the whole stream")
          .by_default("those so far");
      list.choice("start", start, {"random", "sampled"},
                  "Start SVI at random, or from a short run of the sampler on a part of the corpus")
          .by_default("sampled for many documents");
      list.choice("word-weights", word_weights, {"posterior-mean", "expected-log"},
                  "How topics weigh a word; expected-log is the textbook update");
      list.include(fit);
      declare_resident(list, resident);
      declare_own();
    });
  }
  list.include(validation);
  list.include(run);
}

DocumentFit training_fit(const TrainSettings& settings, View<const float> alpha) {
  // Under the posterior mean no word depends on a topic this faint. The textbook weights can make one do so,
  // and there a topic goes only when it underflows.
  const bool is_mean = word_weighting(settings.word_weights) == WordWeighting::posterior_mean;
  return {alpha, static_cast<int>(settings.fit.iterations), 0, static_cast<float>(settings.fit.tolerance),
          is_mean ? 1e-3F : least_weight};
}

}  // namespace infogeo::topics
