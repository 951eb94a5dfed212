#pragma once

#include <string>

#include "engine/topics/training.hpp"

namespace infogeo::topics {

class Inferrer;
class ModelFile;

/// How a document's proportions are fitted under fixed topics.
struct InferenceSettings {
  std::string method;  // collapsed, unless a tolerance or a number of iterations is given
  std::optional<double> tolerance;
  std::optional<Index> iterations;

  void declare_method(SettingList& list);
  void declare(SettingList& list);
  bool is_collapsed() const { return method.empty() ? !tolerance && !iterations : method == "collapsed"; }
};

struct InferSettings {
  std::string model;
  std::string corpus;
  Sink output;
  InferenceSettings fit;

  void declare(SettingList& list);
};

struct InferResult {
  Index documents = 0;
  Index topics = 0;
  Index empty_documents = 0;
};

/// Fits documents by collapsed updates, or by the mean field under the word weights of its training.
Inferrer proportion_inferrer(const ModelFile& model, const InferenceSettings& fit, Runtime& runtime);

/// Writes each document's topic proportions; an empty one gets the prior. Collective.
InferResult infer_topics(const InferSettings& settings, Runtime& runtime);

/// Which words of the test documents are to be predicted.
struct SplitSettings {
  std::string heldout;
  Index seed = 0;
  bool allows_seen = false;
  InferenceSettings fit;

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
