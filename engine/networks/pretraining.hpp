#pragma once

#include "engine/networks/model.hpp"
#include "engine/runtime/run_loop.hpp"

namespace infogeo::networks {

struct PretrainSettings {
  std::string features;
  BatchAxis batch_axis = BatchAxis::first;
  std::string scaling = "auto";
  std::string hidden = "256,256";
  std::string likelihood = "bernoulli";
  double contraction = 0.3;
  double curvature = 0;
  double noise = 0.1;
  std::optional<Index> batch;
  std::optional<Index> epochs;
  double rate = 0.01;
  RunSettings run;

  void declare(SettingList& list);
};

struct PretrainResult {
  RunResult run;
  Architecture encoder;
  /// Of the last finished epoch, if any: the means of its layer's reconstruction loss and penalty.
  double loss = NAN;
  double penalty = NAN;
};

/// Trains contractive auto-encoders one upon another, and saves the stack as a network. A long job.
/// Collective.
PretrainResult pretrain(PretrainSettings settings, Runtime& runtime);

}  // namespace infogeo::networks
