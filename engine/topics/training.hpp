#pragma once

// The options of training, for every topic model.

#include <array>
#include <optional>

#include "engine/io/choices.hpp"
#include "engine/io/source.hpp"
#include "engine/svi/schedule.hpp"
#include "kernels/topics.hpp"

namespace infogeo {

constexpr auto names_of(WordWeighting /*unused*/) { return std::array{"posterior-mean", "expected-log"}; }

}  // namespace infogeo

namespace infogeo::topics {

/// Stochastic variational inference, or the collapsed Gibbs sampler.
enum class Method { automatic, svi, gibbs };
constexpr auto names_of(Method /*unused*/) { return std::array{"auto", "svi", "gibbs"}; }

/// Whether SVI starts from random topics, or from a short run of the sampler.
enum class Start { random, sampled };
constexpr auto names_of(Start /*unused*/) { return std::array{"random", "sampled"}; }

/// Whether a rank keeps its documents in memory or streams them. `yes` prefers the GPU to the host, and so
/// does `automatic`, which streams a large shard that the GPU cannot hold.
enum class Resident { automatic, yes, host, no };
constexpr auto names_of(Resident /*unused*/) { return std::array{"auto", "yes", "host", "no"}; }

/// When the mean-field fit of one document stops.
struct FitSettings {
  double tolerance;
  Index iterations;
};

/// The held-out score during training.
struct ValidationSettings {
  Source corpus;
  std::optional<Index> every;
  std::optional<Index> patience;
  double min_gain = 0.001;
  bool is_of_continued_model = false;  // as in Vocabulary
};

constexpr double default_eta = 0.01;

/// The caller fills in the defaults before it makes a job. Only inherited priors may stay unset.
struct TrainSettings {
  std::optional<Index> topics;
  std::optional<double> alpha;
  std::optional<double> eta;
  ValidationSettings validation;
  bool allows_seen = false;  // whether the validation corpus may have training documents

  // For the sampler.
  std::optional<Index> sweeps;

  // For SVI.
  SviSettings svi;
  std::optional<Start> start;  // random if unset
  WordWeighting word_weights = WordWeighting::posterior_mean;
  Resident resident = Resident::automatic;
  FitSettings fit{0.002, 100};
  bool full_batch = false;
  std::optional<Index> total_documents;  // of the stream that the corpus is a part of
};

/// How SVI fits a document.
inline DocumentFit training_fit(const TrainSettings& settings, View<const float> alpha) {
  // Under the posterior mean no word depends on a topic this faint. The textbook weights can make one do so,
  // and there a topic goes only when it underflows.
  const bool is_mean = settings.word_weights == WordWeighting::posterior_mean;
  return {alpha, static_cast<int>(settings.fit.iterations), 0, static_cast<float>(settings.fit.tolerance),
          is_mean ? 1e-3F : least_weight};
}

}  // namespace infogeo::topics
