#include "engine/topics/hdp.hpp"

#include <fmt/format.h>

#include <numeric>

#include "engine/topics/detail/hdp_model.hpp"
#include "engine/topics/detail/inputs.hpp"
#include "engine/topics/detail/training_run.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::topics {
namespace {

/// A stream keeps the priors of its first part, which a sampler may have learned.
void adopt_priors(HdpSettings& settings, const ModelFile& earlier) {
  const auto recorded_or = [&](const char* name, const std::vector<float>& learned, double terms) {
    const Attributes all = earlier.file().attributes();
    return all.contains(name) ? earlier.file().attribute<double>(name)
                              : std::reduce(learned.begin(), learned.end(), 0.0) / terms;
  };
  if (!settings.alpha) settings.alpha = recorded_or("alpha", earlier.alpha(), 1);
  if (!settings.eta) settings.eta = recorded_or("eta", earlier.eta(), static_cast<double>(earlier.terms()));
}

}  // namespace

void HdpSettings::declare(SettingList& list) {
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

TrainResult train_hdp(HdpSettings settings, Runtime& runtime) {
  settings.topics = settings.topics.value_or(300);
  if (!settings.from.empty() && !settings.online)
    throw InputError(fmt::format("an HDP takes {} only with {}", key("from"), key("online")));
  TrainingRun training(settings, "hdp", runtime);
  if (!settings.from.empty() && training.checkpoint() == nullptr)
    adopt_priors(settings, open_model(settings.from, runtime));
  const ChainSettings chain{.topics = *settings.topics,
                            .alpha = settings.alpha.value_or(1),
                            .eta = std::max<double>(settings.eta.value_or(default_eta), least_sampled_eta),
                            .learns_alpha = !settings.alpha,
                            .learns_eta = !settings.eta,
                            .omega = settings.omega};
  if (settings.method == "gibbs") {
    SettingList list;
    list.include(settings);
    return training.finish(chain, list);
  }
  settings.alpha = chain.alpha;
  settings.eta = settings.eta.value_or(default_eta);
  HdpModel model(settings, runtime);
  return training.finish(model, chain);
}

}  // namespace infogeo::topics
