#pragma once

// Statistics of points on manifolds, alignment of functions, and domain adaptation.

#include "engine/geometry/classify.hpp"

namespace infogeo::geometry {

struct PgaSettings {
  std::string points;
  std::string test;
  std::optional<Index> components;
  Sink output;
  ManifoldSettings manifold;
  MeanSettings mean;
  ArraySettings arrays;
  CacheSettings cache;

  void declare(SettingList& list);
};

struct PgaResult {
  ArrayResult array;
  MeanReport mean;
  std::vector<double> shares;  // of the variance, on the root
};

struct RegressSettings {
  std::string train;
  std::string values;
  std::string test;
  std::string test_values;
  std::optional<double> penalty;
  Sink output;
  ManifoldSettings manifold;
  MeanSettings mean;
  ArraySettings arrays;
  CacheSettings cache;

  void declare(SettingList& list);
};

struct PredictionErrors {
  double mean_absolute = 0;
  double root_mean_square = 0;
};

/// The figures are the root's.
struct RegressResult {
  ArrayResult array;
  MeanReport mean;
  double penalty = 0;
  PredictionErrors left_out;  // of each training point, from the others
  std::optional<PredictionErrors> test;
};

struct AlignSettings {
  std::string functions;
  std::string pattern;
  Index iterations = 20;
  Index starts = 12;
  Sink output;
  ArraySettings arrays;

  void declare(SettingList& list);
};

struct AlignResult {
  ArrayResult array;
  Index iterations = 0;
  /// Root mean squares of the distances to the template.
  double before = 0;
  double after = 0;
};

/// How two domains' features are brought together.
struct AdaptationSettings {
  std::string method = "kernel";
  std::optional<Index> dimension;
  Index steps = 10;
  std::string scaling = "standard";

  void declare(SettingList& list);
};

struct AdaptSettings {
  std::string source;
  std::string target;
  Sink output;
  AdaptationSettings flow;
  ArraySettings arrays;

  void declare(SettingList& list);
};

struct AdaptClassifySettings {
  std::string source;
  std::string labels;
  std::string target;
  std::string test_labels;
  std::string examples;
  std::string example_labels;
  Index neighbours = 1;
  Sink output;
  AdaptationSettings flow;
  ArraySettings arrays;

  void declare(SettingList& list);
};

/// All are collective.
PgaResult principal_geodesics(const PgaSettings& settings, Runtime& runtime);
RegressResult regress(const RegressSettings& settings, Runtime& runtime);
AlignResult align_functions(const AlignSettings& settings, Runtime& runtime);
ArrayResult adapt_features(const AdaptSettings& settings, Runtime& runtime);
ClassifyResult classify_adapted(const AdaptClassifySettings& settings, Runtime& runtime);

}  // namespace infogeo::geometry
