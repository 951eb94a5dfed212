#pragma once

// Documents as points of the simplex, under Lebanon's (2005) learned metric.

#include "engine/geometry/classify.hpp"

namespace infogeo::geometry {

struct MetricFitSettings {
  std::string corpus;
  double penalty = 1;
  double tolerance = 1e-5;
  Index iterations = 2000;
  Sink output;
  CacheSettings cache;

  void declare(SettingList& list);
};

struct MetricFitResult {
  ArrayResult array;
  Index documents = 0;  // that are not empty
  Index iterations = 0;
  bool converged = false;
  /// The mean over the documents, less its value under Fisher's own metric.
  double log_likelihood_gain = 0;
  double log_normaliser = 0;
};

/// How two documents are compared.
struct DocumentMetric {
  std::string metric = "fisher-rao";
  std::string weights;
  bool inverse = false;
  OnError on_error = OnError::fail;
  CacheSettings cache;

  void declare(SettingList& list);
};

struct DocumentDistanceSettings {
  std::string first;
  std::string second;
  std::optional<Index> nearest;
  std::optional<double> diffusion;
  bool prefactor = false;
  DocumentMetric metric;
  Sink output;

  void declare(SettingList& list);
};

struct DocumentClassifySettings {
  std::string train;
  std::string test;
  std::string labels;
  std::string test_labels;
  Index neighbours = 1;
  DocumentMetric metric;
  Sink output;

  void declare(SettingList& list);
};

/// All are collective.
MetricFitResult fit_metric(const MetricFitSettings& settings, Runtime& runtime);
ArrayResult measure_documents(const DocumentDistanceSettings& settings, Runtime& runtime);
ClassifyResult classify_documents(const DocumentClassifySettings& settings, Runtime& runtime);

}  // namespace infogeo::geometry
