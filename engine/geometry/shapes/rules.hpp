#pragma once

#include <memory>

#include "engine/data/operand.hpp"
#include "engine/geometry/manifold.hpp"
#include "engine/geometry/settings.hpp"

namespace infogeo::geometry {

/// How far stored points may be from their manifold, and vectors from its tangent space: four digits' worth.
constexpr double manifold_tolerance = 1e-3;

/// A manifold's mathematics for one item, on the host in f64. Any thread may call it.
///
/// x and y are prepared points, and a chart is a tangent vector whose Euclidean norm is the metric's. What
/// does not exist is an ItemFault. Where there are several answers, a call that is not `strict` takes one.
class PointRules {
 public:
  virtual ~PointRules() = default;

  virtual ManifoldSizes sizes() const = 0;
  virtual Vector prepare(const Operand& point) const = 0;

  virtual Vector log(const Vector& x, const Vector& y, bool strict) const = 0;
  virtual double distance(const Vector& x, const Vector& y) const { return log(x, y, false).norm(); }
  /// Gives a raw point.
  virtual Vector exp(const Vector& x, const Vector& chart, bool strict) const = 0;
  virtual Vector geodesic(const Vector& x, const Vector& y, double time) const {
    return exp(x, time * log(x, y, true), true);
  }
  /// Gives a chart at y.
  virtual Vector transport(const Vector& x, const Vector& y, const Vector& chart) const = 0;

  /// Between charts and tangent vectors as users store them.
  virtual Vector velocity_of(const Vector& /*x*/, const Vector& chart) const { return chart; }
  virtual Vector chart_of(const Vector& x, const Vector& velocity) const = 0;
  virtual Vector features_of(const Vector& chart) const { return chart; }

  /// If logarithms are found by iteration, the largest residual so far.
  virtual std::optional<double> residual() const { return std::nullopt; }
};

/// What all rules are made from.
struct RuleSettings {
  ManifoldSettings manifold;
  Shape shape;       // of a point
  std::string name;  // of the array, for messages
  double epsilon;    // of prepared points

  /// Throws an InputError unless the shape is one that the manifold `needs`.
  void require(bool holds, const std::string& needs) const;
  /// Whether this is 0 but for the rounding of prepared points.
  bool is_rounding(double x) const { return x <= 16 * epsilon; }
};

[[noreturn]] void not_unique(const std::string& why);
/// `normal` is the size of the vector's part that leaves the manifold, and `rule` what it should obey.
void require_tangent(double normal, const Vector& vector, const char* rule);

}  // namespace infogeo::geometry
