#pragma once

// The options that geometry's algorithms share.

#include <optional>
#include <vector>

#include "engine/data/array_settings.hpp"
#include "engine/io/choices.hpp"

namespace infogeo::geometry {

/// Makes singular matrices positive definite, and probabilities of 0 positive.
struct Regularisation {
  double ridge = 0;
  double shrinkage = 0;

  bool is_on() const { return ridge != 0 || shrinkage != 0; }
};

/// What counts as a row of probabilities.
struct RowRules {
  bool normalise = false;
  bool is_signed = false;
};

/// Options for manifolds of landmarks, curves and functions.
struct ShapeSettings {
  bool is_closed = false;
  std::optional<double> stretch;
  std::optional<double> bend;
  std::optional<double> span;
};

/// A manifold, as its row in the table of manifolds.cpp.
enum class ManifoldId : int {};
const std::vector<const char*>& names_of(ManifoldId any);

/// The metrics and divergences of all manifolds. The table says which each has.
enum class Metric {
  affine,
  fisher_rao,
  log_euclidean,
  wasserstein,
  kl,
  hellinger,
  alpha,
  chi_squared,
  jensen_shannon,
  total_variation,
  elastic,
  polygon
};
constexpr auto names_of(Metric /*unused*/) {
  return std::array{"affine", "fisher-rao",  "log-euclidean",  "wasserstein",     "kl",      "hellinger",
                    "alpha",  "chi-squared", "jensen-shannon", "total-variation", "elastic", "polygon"};
}

struct ManifoldSettings {
  std::optional<ManifoldId> on;
  std::optional<Metric> metric;
  std::optional<double> alpha;
  Regularisation regularisation;
  RowRules rows;
  ShapeSettings shapes;
  std::optional<Index> item_axes;

  /// Empty if the manifold has no choice of metric and none was given.
  std::optional<Metric> metric_or_default() const;
};

/// Which pairs of two arrays are compared.
struct Pairing {
  bool pairwise = false;
  std::optional<Index> nearest;
};

/// The memory for points, in work that goes over them more than once.
struct CacheSettings {
  std::optional<Index> mebibytes;
};

struct MeanSettings {
  std::optional<double> tolerance;
  Index iterations = 200;
  bool is_rough = false;  // any point near a local mean will do
  std::optional<Index> starts;
};

struct MeanReport {
  double gradient_norm = 0;
  double variance = 0;  // the weighted mean of the squared distances
  Index iterations = 0;
  bool converged = false;
};

}  // namespace infogeo::geometry
