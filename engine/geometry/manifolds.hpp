#pragma once

// The table of manifolds, and how to open one. A new manifold needs a factory, and a row in manifolds.cpp.

#include <memory>
#include <variant>

#include "engine/geometry/manifold.hpp"
#include "engine/geometry/settings.hpp"
#include "engine/io/array/array_reader.hpp"
#include "engine/runtime/runtime.hpp"
#include "kernels/spd.hpp"

namespace infogeo::geometry {

/// A manifold in either precision.
using AnyManifold = std::variant<std::unique_ptr<Manifold<float>>, std::unique_ptr<Manifold<double>>>;

/// What a manifold's factory is given.
struct ManifoldRequest {
  const ManifoldSettings& settings;
  const ArrayReader& example;  // an array of the manifold's points
  Element precision;
  Runtime& runtime;

  /// Constructs a Kind<float> or a Kind<double>, as the precision asks.
  template <template <class> class Kind, class... Arguments>
  AnyManifold make(Arguments&&... arguments) const {
    if (precision == Element::float32)
      return std::make_unique<Kind<float>>(std::forward<Arguments>(arguments)...);
    return std::make_unique<Kind<double>>(std::forward<Arguments>(arguments)...);
  }
};

/// Factories throw an InputError if the manifold has no points of the shape of the example's items. The
/// other manifolds' factories are in shapes/catalogue.hpp.
AnyManifold open_gaussians(const ManifoldRequest& request);
AnyManifold open_simplex(const ManifoldRequest& request);

/// A row of the table.
struct ManifoldKind {
  const char* name;
  AnyManifold (*open)(const ManifoldRequest&);
  ArrayForm form;
  std::vector<std::string> keys;  // of the settings that it takes, among those that not all manifolds do
  std::vector<Metric> metrics;    // the first is the default; empty if its one metric has no name

  /// Empty if there is no choice of metric.
  std::optional<Metric> default_metric() const {
    return metrics.size() > 1 ? std::optional(metrics.front()) : std::nullopt;
  }
};

/// All manifolds, indexed by ManifoldId.
const std::vector<ManifoldKind>& manifold_kinds();

/// How an array holds points or tangent vectors of a manifold. Throws if the manifold does not take one of
/// the settings. Arrays that go `row_by_row` are broadcast, so they may have several batch axes.
ArrayForm point_form(const ManifoldSettings& settings, bool row_by_row = false);
/// The form of the points in a classifier or an index, which are flat whatever `item_axes` was.
inline ArrayForm stored_point_form(ManifoldSettings settings) {
  settings.item_axes.reset();
  return point_form(settings);
}

/// Throws unless the manifold has points of the shape of `example`'s items.
template <class Real>
std::unique_ptr<Manifold<Real>> open_manifold(const ManifoldSettings& settings, const ArrayReader& example,
                                              Runtime& runtime);

/// Euclidean space, for points that the caller has computed. Messages call them `name`.
std::unique_ptr<Manifold<double>> euclidean_space(Index dimension, const std::string& name, Runtime& runtime);

/// The n of an array of n x n matrices. Throws if it is too large.
int matrix_order(const ArrayReader& matrices);

}  // namespace infogeo::geometry
