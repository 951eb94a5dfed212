#pragma once

#include "engine/geometry/detail/on_host.hpp"
#include "engine/geometry/shapes/rules.hpp"

namespace infogeo::geometry {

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
  DistanceTraits traits() const override { return {.failure = failure_.c_str(), .convex_radius = M_PI / 4}; }
  std::optional<double> residual() const final { return rules_->residual(); }

  void prepare(const RawItems<Real>& points, Out prepared) final;
  void judge_vectors(const RawItems<Real>& vectors) final;
  std::string explain(std::span<const double> item, Status status, double epsilon, bool mend) const final;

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
