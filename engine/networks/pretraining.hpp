#pragma once

#include <memory>
#include <optional>

#include "engine/networks/examples.hpp"
#include "engine/networks/survey.hpp"
#include "engine/runtime/run_loop.hpp"

namespace infogeo::networks {

/// How each contractive auto-encoder learns.
struct ContractiveSettings {
  double contraction = 0.3;  // the weight of the Jacobian's squared norm
  double curvature = 0;      // the weight of its squared change under noise
  double noise = 0.1;
  std::optional<Index> batch;
  std::optional<Index> epochs;  // for each layer
  double rate = 0.01;

  /// Sets the batch and the epochs, unless they are given.
  void complete(Index examples);
};

/// Trains contractive auto-encoders one upon another. Its checkpoints hold the stack as a plain network.
class PretrainingJob : public Job {
 public:
  /// The means of a layer's reconstruction loss and penalty, over one epoch.
  struct EpochScores {
    double loss;
    double penalty;
  };

  virtual Index checkpoint_bytes() const = 0;
  virtual void restore(const Hdf5File& checkpoint) = 0;
  /// Nothing until an epoch has ended.
  virtual std::optional<EpochScores> last_epoch() const = 0;
};

/// The settings are complete. All the arguments must outlive the job.
std::unique_ptr<PretrainingJob> make_pretraining_job(const ContractiveSettings& settings,
                                                     const Architecture& encoder, const Survey& survey,
                                                     Examples& examples, Runtime& runtime);

}  // namespace infogeo::networks
