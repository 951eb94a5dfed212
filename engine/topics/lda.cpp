#include "engine/topics/lda.hpp"

#include <fmt/format.h>

#include "engine/topics/detail/inputs.hpp"
#include "engine/topics/detail/lda_model.hpp"
#include "engine/topics/detail/training_run.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::topics {
namespace {

void adopt_earlier_model(LdaSettings& settings, const ModelFile& earlier) {
  if (earlier.file().attribute<std::string>("model") != "lda")
    throw InputError(
        fmt::format("{} needs a model of 'lda train', which {} is not", key("from"), earlier.file().name()));
  if (settings.alpha || settings.eta || settings.learn_eta)
    throw InputError(fmt::format("{} takes the priors from its model, so {}, {} and {} do not go with it",
                                 key("from"), key("alpha"), key("eta"), key("learn-eta")));
  if (settings.topics && *settings.topics != earlier.topics()) {
    throw InputError(fmt::format("{} is {}, but {} has {}\nWith {}, leave {} out.", key("topics"),
                                 *settings.topics, earlier.file().name(), earlier.topics(), key("from"),
                                 key("topics")));
  }
  settings.topics = earlier.topics();
}

/// Whether priors that are not given should be learned. The mean field of a few or light documents would give
/// all of alpha to one topic.
bool can_learn_priors(const LdaSettings& settings, const CorpusFile& corpus) {
  if (*settings.topics == 1 || settings.method == "gibbs") return *settings.topics > 1;
  return settings.word_weights == "posterior-mean" && corpus.count_unit() == 1 && corpus.documents() >= 256 &&
         corpus.nonzeros() >= 12 * corpus.documents();
}

/// A stream keeps those of its first part.
void choose_priors(LdaSettings& settings, const CorpusFile& corpus, Attributes earlier_part) {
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

}  // namespace

void LdaSettings::declare(SettingList& list) {
  declare_corpus(list);
  list.integer("topics", topics, {1, max_topics}, "Number of topics, K").by_default("100");
  list.real("alpha", alpha, {1e-9, 1e6}, "Prior count of each topic in a document")
      .by_default("learned, or else 1/K");
  list.real("eta", eta, {1e-9, 1e6}, "Prior count of each word in a topic")
      .by_default("learned, or else 0.01");
  list.flag("learn-alpha", learn_alpha, "Learn an alpha for each topic, even if --alpha is given")
      .noting(learn_alpha_is_given);
  list.flag("learn-eta", learn_eta, "Learn an eta for each word, even if --eta is given")
      .noting(learn_eta_is_given);
  declare_training(list);
}

TrainResult train_lda(LdaSettings settings, Runtime& runtime) {
  TrainingRun training(settings, "lda", runtime);
  std::optional<ModelFile> earlier;
  if (settings.from.empty() || settings.online) {
    settings.topics = settings.topics.value_or(100);
    const bool follows = !settings.from.empty() && training.checkpoint() == nullptr;
    choose_priors(settings, training.corpus(),
                  follows ? open_model(settings.from, runtime).file().attributes() : Attributes());
  } else if (training.checkpoint() != nullptr) {
    adopt_earlier_model(settings, *training.checkpoint());  // which holds all that it inherited
  } else {
    adopt_earlier_model(settings, earlier.emplace(open_model(settings.from, runtime)));
    const CorpusFile& corpus = training.corpus();
    runtime.ranks().on_root([&] { earlier->require_vocabulary(corpus.vocabulary(), corpus.name()); });
  }
  const ChainSettings chain{.topics = *settings.topics,
                            .alpha = settings.alpha.value_or(1),
                            .eta = std::max<double>(settings.eta.value_or(0), least_sampled_eta),
                            .learns_alpha = settings.learn_alpha,
                            .learns_eta = settings.learn_eta,
                            .inherits = !settings.from.empty(),
                            .moves_topics = settings.from.empty()};  // inherited topics keep their numbers
  if (settings.method == "gibbs") {
    SettingList list;
    list.include(settings);
    return training.finish(chain, list, earlier ? &*earlier : nullptr);
  }
  LdaModel model(settings, runtime, earlier ? &*earlier : nullptr);
  return training.finish(model, chain);
}

}  // namespace infogeo::topics
