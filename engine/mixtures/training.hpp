#pragma once

#include <optional>
#include <string>

#include "engine/runtime/run_loop.hpp"
#include "engine/svi/schedule.hpp"

namespace infogeo::mixtures {

struct TrainSettings {
  std::string array;
  Index components = 10;
  std::string covariance = "full";
  std::optional<double> weight_prior;
  std::optional<double> mean_prior;
  std::optional<double> covariance_prior;
  std::optional<double> degrees_of_freedom;
  std::optional<double> ridge;
  bool no_merges = false;
  std::string resident = "auto";
  std::optional<double> kappa;
  std::optional<double> tolerance;
  SviSettings svi;  // its kappa follows from that
  RunSettings run;

  void declare(SettingList& list);
};

struct TrainResult {
  RunResult run;
  TrainSettings settings;  // with the defaults filled in
  Index rows = 0;
  Index columns = 0;
  Index components_in_use = 0;
  std::vector<Index> outliers;
  std::optional<double> bound;  // per row, over the last epoch's steps
};

/// A Bayesian Gaussian mixture by stochastic variational inference, into the model file. Collective.
TrainResult train(TrainSettings settings, Runtime& runtime);

}  // namespace infogeo::mixtures
