#pragma once

// What the training of every topic model takes and gives.

#include <optional>
#include <string>
#include <vector>

#include "engine/corpus/corpus_file.hpp"
#include "engine/runtime/run_loop.hpp"
#include "engine/svi/schedule.hpp"
#include "kernels/topics.hpp"

namespace infogeo::topics {

/// When the mean-field fit of one document stops.
struct FitSettings {
  double tolerance;
  Index iterations;

  void declare(SettingList& list);
};

void declare_resident(SettingList& list, std::string& resident);

WordWeighting word_weighting(const std::string& name);

/// The held-out score during training.
struct ValidationSettings {
  std::string corpus;
  std::optional<Index> every;
  std::optional<Index> patience;
  double min_gain = 0.001;

  void declare(SettingList& list);
};

constexpr double default_eta = 0.01;

/// Each model declares `topics`, `alpha` and `eta`, and fills in their defaults.
struct TrainSettings {
  std::string corpus;
  std::optional<Index> topics;
  std::optional<double> alpha;
  std::optional<double> eta;
  std::string method = "auto";
  std::optional<Index> sweeps;
  std::string svi_flag;  // the last that was given
  std::string start;
  std::string word_weights = "posterior-mean";
  std::string resident = "auto";
  FitSettings fit{0.002, 100};
  SviSettings svi;
  bool full_batch = false;
  bool allows_seen = false;
  std::string from;  // a model to continue
  bool online = false;
  std::optional<Index> total_documents;
  ValidationSettings validation;
  RunSettings run;

 protected:
  void declare_corpus(SettingList& list);
  /// `declare_own` adds the model's flags that only SVI has. Once the method is chosen, the other's are left
  /// out.
  void declare_training(SettingList& list, const std::function<void()>& declare_own = [] {});
};

/// How SVI fits a document.
DocumentFit training_fit(const TrainSettings& settings, View<const float> alpha);

struct ValidationScore {
  Index step;
  Index documents;        // fitted by then
  double log_likelihood;  // per held-out word, as 'topics eval' gives it
};

struct TrainResult {
  RunResult run;
  TrainSettings settings;  // with the defaults filled in
  CorpusSize corpus;
  Index topics_in_use;
  std::vector<ValidationScore> validation;
  std::vector<std::int64_t> documents_fitted;  // by each rank, in this run
  std::vector<std::int64_t> documents_read;    // from the file
  std::vector<std::string> shard_homes;        // "gpu", "host" or "file"
  bool topics_are_sharded = false;
};

}  // namespace infogeo::topics
