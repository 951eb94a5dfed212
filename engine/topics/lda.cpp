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
        fmt::format("--from needs a model of 'lda train', which {} is not", earlier.file().name()));
  if (settings.alpha || settings.eta || settings.learn_eta)
    throw InputError(
        "--from takes the priors from its model, so --alpha, --eta and --learn-eta do not go with it");
  if (settings.topics && *settings.topics != earlier.topics()) {
    throw InputError(fmt::format("--topics is {}, but {} has {}\nWith --from, leave --topics out.",
                                 *settings.topics, earlier.file().name(), earlier.topics()));
  }
  settings.topics = earlier.topics();
}

}  // namespace

void LdaSettings::declare(SettingList& list) {
  declare_corpus(list);
  list.integer("topics", topics, {1, max_topics}, "Number of topics, K").by_default("100");
  list.real("alpha", alpha, {1e-9, 1e6}, "Prior count of each topic in a document").by_default("1/K");
  list.real("eta", eta, {1e-9, 1e6}, "Prior count of each word in a topic").by_default("0.01");
  list.flag("learn-alpha", learn_alpha, "Learn an alpha for each topic, starting from --alpha");
  list.flag("learn-eta", learn_eta, "Learn an eta for each word, starting from --eta");
  declare_training(list);
}

TrainResult train_lda(LdaSettings settings, Runtime& runtime) {
  TrainingRun training(settings, "lda", runtime);
  std::optional<ModelFile> earlier;
  if (settings.from.empty() || settings.online) {
    settings.topics = settings.topics.value_or(100);
    settings.alpha = settings.alpha.value_or(1.0 / static_cast<double>(*settings.topics));
    settings.eta = settings.eta.value_or(default_eta);
  } else if (training.checkpoint() != nullptr) {
    adopt_earlier_model(settings, *training.checkpoint());  // which holds all that it inherited
  } else {
    adopt_earlier_model(settings, earlier.emplace(open_model(settings.from, runtime)));
    const CorpusFile& corpus = training.corpus();
    runtime.ranks().on_root([&] { earlier->require_vocabulary(corpus.vocabulary(), corpus.name()); });
  }
  LdaModel model(settings, runtime, earlier ? &*earlier : nullptr);
  return training.finish(model);
}

}  // namespace infogeo::topics
