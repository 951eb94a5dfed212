#pragma once

// What the geometry commands share.

#include <string>
#include <vector>

#include "engine/data/array_settings.hpp"

namespace infogeo::geometry {

/// Cures for matrices that are singular, and for probabilities that are 0.
struct Regularisation {
  double ridge = 0;
  double shrinkage = 0;

  void declare(SettingList& list);
  bool is_on() const { return ridge != 0 || shrinkage != 0; }
};

/// What counts as a row of probabilities.
struct RowRules {
  bool normalise = false;
  bool is_signed = false;

  void declare(SettingList& list, bool may_be_signed);
};

/// Of landmarks, curves and functions.
struct ShapeSettings {
  bool is_closed = false;
  std::optional<double> stretch;
  std::optional<double> bend;
  std::optional<double> span;

  void declare(SettingList& list);
};

struct ManifoldSettings {
  std::string on;
  std::string metric;
  std::optional<double> alpha;
  Regularisation regularisation;
  RowRules rows;
  ShapeSettings shapes;
  std::optional<Index> item_axes;

  void declare(SettingList& list);
  std::string metric_or_default() const;
};

/// Which pairs of two arrays are compared.
struct Pairing {
  bool pairwise = false;
  std::optional<Index> nearest;

  void declare(SettingList& list);
};

/// For work that goes over its points more than once.
struct CacheSettings {
  std::optional<Index> mebibytes;

  void declare(SettingList& list);
};

struct MeanSettings {
  std::optional<double> tolerance;
  Index iterations = 200;
  bool is_rough = false;  // any point near a local mean will do
  std::optional<Index> starts;

  void declare(SettingList& list);
};

struct MeanReport {
  double gradient_norm = 0;
  double variance = 0;  // the weighted mean of the squared distances
  Index iterations = 0;
  bool converged = false;
};

}  // namespace infogeo::geometry
