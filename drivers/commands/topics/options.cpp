#include "drivers/commands/topics/options.hpp"

#include "engine/topics/completion.hpp"
#include "engine/topics/generate.hpp"
#include "engine/topics/training.hpp"
#include "kernels/topics.hpp"

namespace infogeo {

void declare(SettingList& list, SviSettings& svi) {
  list.integer("batch", svi.batch, {1, INT32_MAX}, "The documents of an update, over all ranks")
      .by_default("documents/50 up to 16384, or documents/10 up to 64");
  list.integer("epochs", svi.epochs, {1, most_epochs}, "Passes over the documents")
      .by_default("enough for 200 updates, at most 100")
      .budget();
  list.real("kappa", svi.kappa, {0, 1}, "Forgetting rate: update t has size (tau + t)^-kappa");
  list.real("tau", svi.tau, {0, 1e12}, "Delay, in updates, that damps the first ones");
}

}  // namespace infogeo

namespace infogeo::topics {
namespace {

void declare_inference_method(SettingList& list, InferenceSettings& fit) {
  list.choice("inference", fit.method, "How a document's proportions are fitted").by_default("collapsed");
}

}  // namespace

void declare(SettingList& list, Resident& resident) {
  list.choice("resident", resident,
              "Keep each rank's shard on its GPU if it fits, else in the host's memory (auto: up to 512 "
              "MiB), rather than stream it")
      .operational();
}

void declare(SettingList& list, GenerateSettings& planted) {
  list.output(planted.output, "The corpus to write").required();
  list.integer("documents", planted.documents, {1, 10'000'000'000}, "Number of documents");
  list.integer("terms", planted.terms, {1, max_terms}, "Size of the vocabulary");
  list.integer("length", planted.length, {0, longest_planted_document},
               "Tokens in each document, or their mean");
  list.real("length-spread", planted.length_spread, {0, 3},
            "Standard deviation of the logarithm of a document's length, from 0 to 3");
  list.integer("topics", planted.topics, {1, max_topics}, "Number of planted topics");
  list.real("zipf", planted.zipf, {0, 10},
            "A topic's word of rank r has a probability proportional to r^-zipf");
}

void declare(SettingList& list, InferenceSettings& fit) {
  declare_inference_method(list, fit);
  list.real("doc-tolerance", fit.tolerance, {0, 1},
            "Means mean-field: a document is fitted when its topic counts move less, per token")
      .by_default("1e-06");
  list.integer("doc-iterations", fit.iterations, {1, 1'000'000},
               "Most iterations for one document; alone, it means mean-field")
      .by_default("10 if collapsed, else 1000");
}

void declare(SettingList& list, SplitSettings& split) {
  list.flag("allow-seen", split.allows_seen, "Score documents although the model was trained on them")
      .operational();
  list.input("heldout", split.heldout, "FILE",
             "The words to predict, row for row; then all of 'test' is observed")
      .by_default("a random half of each test document's words");
  list.integer("split-seed", split.seed, {0}, "Seed of that split");
  declare_inference_method(list, split.fit);
}

}  // namespace infogeo::topics
