// The flags and the priors of lda train and of hdp train.

#include <algorithm>
#include <numeric>

#include "drivers/commands/topics/commands.hpp"
#include "drivers/commands/topics/options.hpp"
#include "drivers/commands/topics/seed_words.hpp"
#include "drivers/commands/topics/training.hpp"
#include "engine/io/errors.hpp"
#include "engine/topics/hdp.hpp"
#include "engine/topics/lda.hpp"

namespace infogeo::drivers {
namespace {

using topics::ChainSettings;
using topics::default_eta;
using topics::ModelFile;
using topics::Seeds;

void adopt_earlier_model(LdaTrainSettings& settings, const ModelFile& earlier) {
  if (earlier.file().attribute<std::string>("model") != "lda")
    throw input_error("{} needs a model of 'lda train', which {} is not", key("from"), earlier.file().name());
  if (settings.alpha || settings.eta || settings.learn_eta)
    throw input_error("{} takes the priors from its model, so {}, {} and {} do not go with it", key("from"),
                      key("alpha"), key("eta"), key("learn-eta"));
  if (settings.topics && *settings.topics != earlier.topics()) {
    throw input_error("{} is {}, but {} has {}\nWith {}, leave {} out.", key("topics"), *settings.topics,
                      earlier.file().name(), earlier.topics(), key("from"), key("topics"));
  }
  settings.topics = earlier.topics();
}

/// Whether priors that are not given should be learned. The mean field of a few or light documents would give
/// all of alpha to one topic.
bool can_learn_priors(const LdaTrainSettings& settings, const CorpusFile& corpus) {
  if (*settings.topics == 1 || settings.method == topics::Method::gibbs) return *settings.topics > 1;
  return settings.word_weights == WordWeighting::posterior_mean && corpus.count_unit() == 1 &&
         corpus.documents() >= 256 && corpus.nonzeros() >= 12 * corpus.documents();
}

/// Fills in the priors that were not given. A stream keeps the priors of its first part.
void choose_priors(LdaTrainSettings& settings, const CorpusFile& corpus, Attributes earlier_part) {
  const auto choose = [&](const std::string& name, std::optional<double>& start, bool& learns,
                          bool is_settled, double usual) {
    if (start) return;
    if (const double* before = std::get_if<double>(&earlier_part[name])) {
      if (!is_settled) learns = learns || earlier_part["learn_" + name] == Value(true);
      start = *before;
    } else {
      if (!is_settled) learns = learns || can_learn_priors(settings, corpus);
      start = usual;
    }
  };
  choose("alpha", settings.alpha, settings.learn_alpha, settings.learn_alpha_is_given,
         1 / static_cast<double>(*settings.topics));
  choose("eta", settings.eta, settings.learn_eta, settings.learn_eta_is_given, default_eta);
}

/// The seeds that were given, which go to `listed` too, or else those of the model that the run continues.
Seeds choose_seeds(LdaTrainSettings& settings, const TopicTraining& training, SeedWords& listed,
                   const Runtime& runtime) {
  const ModelFile* checkpoint = training.checkpoint();
  const ModelFile* before = checkpoint != nullptr ? checkpoint : training.earlier();
  const Seeds kept = before != nullptr ? before->seeds() : Seeds();
  if (settings.is_in_sweep) {
    Seeds seeds(settings.sweep_seeds, settings.seed_strength.value_or(0));
    if (checkpoint == nullptr || seeds.all() == kept.all()) return seeds;
    throw input_error("cannot resume {}: {} differs from what it was trained with", checkpoint->file().name(),
                      key("seed-words"));
  }
  if (settings.seed_words.empty() && kept.empty()) {
    if (settings.seed_strength) throw input_error("{} needs {}", key("seed-strength"), key("seed-words"));
    return {};
  }
  settings.seed_strength = settings.seed_strength.value_or(kept.strength());
  if (settings.seed_words.empty()) return {kept.all(), *settings.seed_strength};

  // Only the root reads, since the list may come through a pipe.
  runtime.ranks().on_root(
      [&] { listed = read_seed_words(settings.seed_words, training.corpus(), *settings.topics); });
  Seeds seeds(runtime.ranks().join(listed.seeds), *settings.seed_strength);
  if (checkpoint != nullptr && seeds.all() != kept.all()) {
    throw input_error("cannot resume {}: it was trained {} {}\nLeave {} out, or give {} another name.",
                      checkpoint->file().name(),
                      kept.empty() ? "without the seed words of" : "with other seed words than those of",
                      settings.seed_words, key("seed-words"), key("output"));
  }
  if (!listed.warning.empty()) runtime.warn(listed.warning);
  return seeds;
}

void describe_seeds(const Seeds& seeds, const SeedWords& listed, Report& report) {
  const Index leading = seeds.leading_topics();
  const Index blank = std::ranges::count(seeds.sizes(leading), 0);
  report.json.update({{"seeded_topics", leading - blank}, {"missing_seed_words", listed.missing}});
  report.text += leading == 1 ? "Topic 0 is seeded" : fmt::format("Topics 0 to {} are seeded", leading - 1);
  report.text += blank > 0 ? fmt::format(", but for {} with an empty line.\n", blank) : ".\n";
}

/// A stream keeps the priors of its first part, which a sampler may have learned.
void adopt_priors(HdpTrainSettings& settings, const ModelFile& earlier) {
  const auto recorded_or = [&](const char* name, const std::vector<float>& learned, double terms) {
    const Attributes all = earlier.file().attributes();
    return all.contains(name) ? earlier.file().attribute<double>(name)
                              : std::reduce(learned.begin(), learned.end(), 0.0) / terms;
  };
  if (!settings.alpha) settings.alpha = recorded_or("alpha", earlier.alpha(), 1);
  if (!settings.eta) settings.eta = recorded_or("eta", earlier.eta(), static_cast<double>(earlier.terms()));
}

}  // namespace

void LdaTrainSettings::declare_priors(SettingList& list) {
  list.real("alpha", alpha, {1e-9, 1e6}, "Prior count of each topic in a document")
      .by_default("learned, or else 1/K");
  list.real("eta", eta, {1e-9, 1e6}, "Prior count of each word in a topic")
      .by_default("learned, or else 0.01");
  list.flag("learn-alpha", learn_alpha, "Learn an alpha for each topic, even if --alpha is given")
      .noting(learn_alpha_is_given);
  list.flag("learn-eta", learn_eta, "Learn an eta for each word, even if --eta is given")
      .noting(learn_eta_is_given);
  list.input("seed-words", seed_words, "FILE",
             "Line i holds words that topic i is to keep, separated by spaces")
      .by_default("none")
      .operational();  // a resumed run compares the words
  list.real("seed-strength", seed_strength, {1e-6, 1e3},
            "Prior count of a topic's seeds together, as a share of an average topic's tokens")
      .by_default("0.1");
}

void LdaTrainSettings::declare(SettingList& list) {
  declare_corpus(list);
  list.integer("topics", topics, {1, max_topics}, "Number of topics, K").by_default("100");
  declare_priors(list);
  declare_training(list);
}

void LdaTrainSettings::declare_for_sweep(SettingList& list) {
  declare_priors(list);
  list.choice("method", method, "Of all runs, as for 'lda train'");
  list.integer("sweeps", sweeps, {1, 1'000'000'000}, "gibbs: passes over the tokens")
      .by_default("80 to 200 by the corpus's size");
  list.noting(svi_flag, [&] { list.include(svi); });
  list.flag("resume", run.resume, "Continue from the runs in the folder, or start afresh if there are none")
      .operational();
  list.duration("time-limit", run.time_limit, "Checkpoint and exit 75 before this much time has passed")
      .by_default("none")
      .operational();
  list.duration("checkpoint-every", run.checkpoint_every, "Time between a run's checkpoints")
      .by_default("10m")
      .operational();
}

Report train_lda(const LdaTrainSettings& given, Runtime& runtime) {
  LdaTrainSettings settings = given;
  TopicTraining training(settings, "lda", runtime);
  const ModelFile* earlier = training.earlier();
  const bool inherits = !settings.from.empty() && !settings.online;
  if (inherits) {
    // A checkpoint holds all that it inherited.
    adopt_earlier_model(settings, earlier != nullptr ? *earlier : *training.checkpoint());
  } else {
    settings.topics = settings.topics.value_or(100);
    choose_priors(settings, training.corpus(),
                  earlier != nullptr ? earlier->file().attributes() : Attributes());
  }
  SeedWords listed;
  const Seeds seeds = choose_seeds(settings, training, listed, runtime);
  const ChainSettings chain{.topics = *settings.topics,
                            .alpha = settings.alpha.value_or(1),
                            .eta = std::max<double>(settings.eta.value_or(0), least_sampled_eta),
                            .learns_alpha = settings.learn_alpha,
                            .learns_eta = settings.learn_eta,
                            .inherits = inherits,
                            .moves_topics = !inherits,  // inherited topics keep their numbers
                            .seeds = seeds};
  Report report;
  if (settings.method == topics::Method::gibbs) {
    report = training.finish_by_sampling(chain);
  } else {
    topics::LdaModel model({.alpha = settings.alpha.value_or(0),
                            .eta = settings.eta.value_or(0),
                            .learns_alpha = settings.learn_alpha,
                            .learns_eta = settings.learn_eta,
                            .inherits = inherits,
                            .seeds = seeds},
                           runtime, inherits ? earlier : nullptr);
    report = training.finish_by_svi(model, chain);
  }
  if (!seeds.empty()) describe_seeds(seeds, listed, report);
  return report;
}

Command lda_train_command() {
  return make_command("lda train",
                      "Fit latent Dirichlet allocation, by a sampler or by variational inference",
                      "corpus.h5 -o model.h5 --topics 20", train_lda);
}

void HdpTrainSettings::declare(SettingList& list) {
  declare_corpus(list);
  // The search for merges keeps a few numbers for each pair of topics.
  list.integer("topics", topics, {1, 2048}, "Most topics in the corpus, K").by_default("300");
  list.real("alpha", alpha, {1e-3, 1e6}, "The documents' concentration: more gives each more topics")
      .by_default("learned by the sampler, and 1 for SVI");
  list.real("omega", omega, {1e-3, 1e6}, "The corpus's concentration: more favours more topics");
  list.real("eta", eta, {1e-9, 1e6}, "Prior count of each word in a topic")
      .by_default("learned by the sampler, and 0.01 for SVI");
  declare_training(list, [&] {
    list.integer("doc-topics", doc_topics, {1, max_sticks}, "SVI: most topics in one document, T");
    list.flag("no-merges", no_merges, "SVI: never merge topics that have come to say the same");
  });
}

Report train_hdp(const HdpTrainSettings& given, Runtime& runtime) {
  HdpTrainSettings settings = given;
  settings.topics = settings.topics.value_or(300);
  if (!settings.from.empty() && !settings.online)
    throw input_error("an HDP takes {} only with {}", key("from"), key("online"));
  TopicTraining training(settings, "hdp", runtime);
  if (training.earlier() != nullptr) adopt_priors(settings, *training.earlier());
  const ChainSettings chain{.topics = *settings.topics,
                            .alpha = settings.alpha.value_or(1),
                            .eta = std::max<double>(settings.eta.value_or(default_eta), least_sampled_eta),
                            .learns_alpha = !settings.alpha,
                            .learns_eta = !settings.eta,
                            .omega = settings.omega};
  if (settings.method == topics::Method::gibbs) return training.finish_by_sampling(chain);
  settings.alpha = chain.alpha;
  settings.eta = settings.eta.value_or(default_eta);
  topics::HdpModel model({.topics = *settings.topics,
                          .alpha = *settings.alpha,
                          .eta = *settings.eta,
                          .omega = settings.omega,
                          .doc_topics = settings.doc_topics,
                          .merges = !settings.no_merges},
                         runtime);
  return training.finish_by_svi(model, chain);
}

Command hdp_train_command() {
  return make_command("hdp train", "Fit a hierarchical Dirichlet process, which chooses its number of topics",
                      "corpus.h5 -o hdp.h5", train_hdp);
}

}  // namespace infogeo::drivers
