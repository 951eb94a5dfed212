#pragma once

// Manifolds that are defined by rules for one item at a time.

#include <functional>
#include <memory>

#include "engine/data/operand.hpp"
#include "engine/geometry/manifolds.hpp"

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

/// What all rules are constructed from.
struct RuleSettings {
  ManifoldSettings manifold;
  Shape shape;       // of a point
  std::string name;  // of the array, for messages
  double epsilon;    // of prepared points

  /// Throws an InputError if a point is too large.
  static RuleSettings of(const ManifoldRequest& request);

  /// Throws an InputError unless the shape is one that the manifold `needs`.
  void require(bool holds, const std::string& needs) const;
  /// Whether this is 0 but for the rounding of prepared points.
  bool is_rounding(double x) const { return x <= 16 * epsilon; }
};

[[noreturn]] void not_unique(const std::string& why);
/// `normal` is the size of the vector's part that leaves the manifold, and `rule` what it should obey.
void require_tangent(double normal, const Vector& vector, const char* rule);

/// A Manifold that applies PointRules on the host's threads. Subclasses leave distances to the device.
template <class Real>
class RuledManifold : public Manifold<Real> {
 public:
  using In = Rows<const Real>;
  using Out = Rows<Real>;

  RuledManifold(std::unique_ptr<PointRules> rules, Runtime& runtime)
      : runtime_(runtime), rules_(std::move(rules)), sizes_(rules_->sizes()) {}

  ManifoldSizes sizes() const final { return sizes_; }
  /// The failure is that of the first item without a result, in the last batch that had one.
  DistanceTraits traits() const override { return {.failure = failure_, .convex_radius = M_PI / 4}; }
  std::optional<double> residual() const final { return rules_->residual(); }

  void prepare(const RawItems<Real>& points, Out prepared) final;
  void judge_vectors(const RawItems<Real>& vectors) final;
  std::string explain(std::span<const double> item, Status status, double epsilon,
                      bool is_regularised) const final;

  void distances(const Pairs<Real>& pairs, Real* out) override;
  void geodesic(Index count, In from, In to, Real time, Out out) final;
  void log(Index count, In base, In points, Out out) final;
  void exp(Index count, In base, In vectors, Out out) final;
  void transport(Index count, In from, In to, In vectors, Out out) final;
  typename Manifold<Real>::Coordinates coordinates_at(const Real* base) final;
  void to_chart(Index count, In base, In points, Out out) final;
  void from_chart(Index count, In base, In steps, Out out) final;

 protected:
  Device& device() const { return runtime_.device(); }
  /// What the device finds out about each pair. The rules get it at the end of y.
  virtual std::vector<double> relate(const Pairs<Real>& /*pairs*/) { return {}; }

 private:
  using PairRule = std::function<Vector(Index item, const Vector& x, const Vector& y)>;

  void measure_on_host(const Pairs<Real>& pairs, Real* out);
  void fill(Index count, Out out, const std::function<Vector(Index)>& compute);
  void fill_from_pairs(Index count, In from, In to, Out out, const PairRule& rule);
  void fill_from_vectors(Index count, In base, In vectors, Index width, Out out, const PairRule& rule);

  Runtime& runtime_;
  std::unique_ptr<PointRules> rules_;
  ManifoldSizes sizes_;
  std::string failure_ = DistanceTraits{}.failure;
};

}  // namespace infogeo::geometry
