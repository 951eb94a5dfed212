#pragma once

#include "engine/runtime/run_loop.hpp"

namespace infogeo::ica {

struct TrainSettings {
  std::string signals;
  BatchAxis batch_axis = BatchAxis::first;
  std::optional<Index> components;
  double tolerance = 1e-6;
  std::optional<Index> iterations;
  RunSettings run;

  void declare(SettingList& list);
};

struct TrainResult {
  RunResult run;
  Index samples = 0;
  Index channels = 0;
  Index components = 0;
  double gradient = 0;  // its largest entry
};

/// A long job. Collective.
TrainResult train(TrainSettings settings, Runtime& runtime);

struct SeparateSettings {
  std::string model;
  std::string signals;
  BatchAxis batch_axis = BatchAxis::first;
  bool inverse = false;
  Sink output;

  void declare(SettingList& list);
};

/// On the first rank's CPU, since reading takes longer than the product. Returns the samples. Collective.
Index separate(const SeparateSettings& settings, Runtime& runtime);

}  // namespace infogeo::ica
