#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/io/corpus/corpus_file.hpp"
#include "engine/runtime/run_loop.hpp"
#include "engine/svi/schedule.hpp"
#include "kernels/topics.hpp"

namespace infogeo::topics {

/// When the fit of one document stops.
struct FitSettings {
  double tolerance;
  Index iterations;

  void declare(SettingList& list);
};

void declare_resident(SettingList& list, std::string& resident);

struct LdaSettings {
  std::string corpus;
  Index topics = 100;
  std::optional<double> alpha;
  double eta = 0.01;
  std::string word_weights = "posterior-mean";
  std::string resident = "auto";
  FitSettings fit{0.002, 100};
  SviSettings svi;
  RunSettings run;

  void declare(SettingList& list);
};

WordWeighting word_weighting(const std::string& name);

struct LdaResult {
  RunResult run;
  LdaSettings settings;  // with the defaults filled in
  CorpusSize corpus;
  std::vector<std::int64_t> documents_fitted;  // by each rank, in this run
  std::vector<std::int64_t> documents_read;    // from the file
  std::vector<std::string> shard_homes;        // "gpu", "host" or "file"
};

/// Latent Dirichlet allocation by stochastic variational inference, into the model file. Collective.
LdaResult train_lda(LdaSettings settings, Runtime& runtime);

}  // namespace infogeo::topics
