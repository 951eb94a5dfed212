#pragma once

#include <string>

#include "engine/topics/training.hpp"

namespace infogeo::topics {

class Inferrer;
class ModelFile;

struct InferSettings {
  std::string model;
  std::string corpus;
  OutputSettings output;
  FitSettings fit{1e-6, 1000};

  void declare(SettingList& list);
};

struct InferResult {
  Index documents = 0;
  Index topics = 0;
  Index empty_documents = 0;
};

/// Fits documents under the word weights that the model was trained with.
Inferrer proportion_inferrer(const ModelFile& model, const FitSettings& fit, Runtime& runtime);

/// Writes each document's topic proportions; an empty one gets the prior. Collective.
InferResult infer_topics(const InferSettings& settings, Runtime& runtime);

/// Which words of the test documents are to be predicted.
struct SplitSettings {
  std::string heldout;
  Index seed = 0;
  bool allows_seen = false;

  void declare(SettingList& list);
};

struct EvalSettings {
  std::string model;
  std::string corpus;
  SplitSettings split;

  void declare(SettingList& list);
};

struct EvalResult {
  double log_likelihood = 0;  // per held-out word, in nats; on the root
  double standard_error = 0;  // NaN if only one document has words to predict
  Index documents = 0;
  Index heldout_tokens = 0;
};

/// Document completion: how well proportions fitted to half of a document predict the other half. Collective.
EvalResult evaluate_topics(const EvalSettings& settings, Runtime& runtime);

}  // namespace infogeo::topics
