#include "engine/topics/hdp.hpp"

#include "engine/topics/detail/hdp_model.hpp"
#include "engine/topics/detail/training_run.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::topics {

void HdpSettings::declare(SettingList& list) {
  declare_corpus(list);
  // The search for merges keeps a few numbers for each pair of topics.
  list.integer("topics", topics, {1, 2048}, "Most topics in the corpus, K").by_default("300");
  list.integer("doc-topics", doc_topics, {1, max_sticks}, "Most topics in one document, T");
  list.real("alpha", alpha, {1e-3, 1e6}, "The documents' concentration: more gives each more topics")
      .by_default("1");
  list.real("omega", omega, {1e-3, 1e6}, "The corpus's concentration: more favours more topics");
  list.real("eta", eta, {1e-9, 1e6}, "Prior count of each word in a topic").by_default("0.01");
  list.flag("no-merges", no_merges, "Never merge topics that have come to say the same");
  declare_training(list);
}

TrainResult train_hdp(HdpSettings settings, Runtime& runtime) {
  settings.topics = settings.topics.value_or(300);
  settings.alpha = settings.alpha.value_or(1);
  settings.eta = settings.eta.value_or(default_eta);
  if (!settings.from.empty() && !settings.online) throw InputError("an HDP takes --from only with --online");
  TrainingRun training(settings, "hdp", runtime);
  HdpModel model(settings, runtime);
  return training.finish(model);
}

}  // namespace infogeo::topics
