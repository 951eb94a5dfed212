#pragma once

#include "engine/geometry/settings.hpp"
#include "engine/runtime/runtime.hpp"

namespace infogeo::geometry {

/// What a saved model keeps of its settings.
struct ClassifierSettings {
  ManifoldSettings manifold;
  std::string method = "mean";
  Index neighbours = 1;

  void declare(SettingList& list);
};

struct ClassifySettings {
  std::string train;
  std::string labels;
  std::string test;
  std::string test_labels;
  std::string split;
  std::string groups;
  std::optional<Index> folds;
  std::string model;
  Sink output;
  ClassifierSettings classifier;
  MeanSettings mean;
  ArraySettings arrays;
  CacheSettings cache;

  void declare(SettingList& list);
};

struct PredictSettings {
  std::string model;
  std::string test;
  std::string test_labels;
  Sink output;
  ArraySettings arrays;
  CacheSettings cache;

  void declare(SettingList& list);
};

struct Score {
  Index correct = 0;
  Index tested = 0;
};

struct ClassifyResult {
  ArrayResult array;  // of the points that were classified
  std::vector<std::string> classes;
  std::optional<Score> score;  // if their true labels are known
  std::vector<Score> folds;
};

/// Both are collective.
ClassifyResult classify(const ClassifySettings& settings, Runtime& runtime);
ClassifyResult predict(const PredictSettings& settings, Runtime& runtime);

}  // namespace infogeo::geometry
