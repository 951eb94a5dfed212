#pragma once

#include <optional>
#include <string>

#include "engine/runtime/run_loop.hpp"
#include "engine/svi/schedule.hpp"

namespace infogeo::mixtures {

struct TrainSettings {
  std::string array;
  std::string columns;
  Index components = 10;
  std::string covariance = "full";
  std::optional<double> weight_prior;
  double mean_prior = 1;
  double covariance_prior = 1;
  std::optional<double> degrees_of_freedom;
  double ridge = 1e-6;
  bool no_merges = false;
  std::string resident = "auto";
  SviSettings svi{.kappa = 0.5};
  RunSettings run;

  void declare(SettingList& list);
};

struct TrainResult {
  RunResult run;
  TrainSettings settings;  // with the defaults filled in
  Index rows = 0;
  Index columns = 0;
  Index components_in_use = 0;
  std::optional<double> bound;  // per row, over the last epoch's steps
};

/// A Bayesian Gaussian mixture by stochastic variational inference, into the model file. Collective.
TrainResult train(TrainSettings settings, Runtime& runtime);

}  // namespace infogeo::mixtures
