#pragma once

#include "engine/geometry/detail/points.hpp"
#include "engine/geometry/mean.hpp"
#include "kernels/matrices.hpp"

namespace infogeo::geometry {

/// Which mean each point goes into, and with what weight.
struct Membership {
  Index groups = 1;
  std::span<const std::int32_t> group_of;  // -1 for none; if empty, all are in group 0
  std::span<const double> weights;         // if empty, all are 1
  Index first = 0;                         // the point that these lists start at

  std::int32_t group(Index item) const { return group_of.empty() ? 0 : group_of[item - first]; }
  double weight(Index item) const { return weights.empty() ? 1 : weights[item - first]; }
};

/// Descends to the weighted Karcher means of groups of points, all in the same passes. In a pass each rank
/// sums the logarithms of its share at the current means, one all-reduce adds them up, and every rank takes
/// the same step.
template <class Real>
class KarcherDescent {
 public:
  /// Visits this rank's points, in batches that are a multiple of `tile` long but for the last.
  using Share = std::function<void(const typename Points<Real>::Visit& visit, Index tile)>;

  KarcherDescent(Share share, Manifold<Real>& manifold, Runtime& runtime);

  /// This many points are summed in order. Shares that begin at a multiple of it give the same bits.
  Index tile() const { return tile_; }
  /// A mean whose start has no logarithm of some point has a variance of NaN. Collective.
  Means<Real> descend(const Membership& membership, const std::vector<Real>& start,
                      const MeanSettings& settings, bool show_progress);
  /// The exponentials of `steps`, which are in the points' charts.
  std::vector<Real> moved(const PointBatch<Real>& from, const std::vector<Real>& steps);

 protected:
  Rows<const Real> bases_of(Range items, const Membership& membership);
  std::vector<Real> chart(const PointBatch<Real>& base, const PointBatch<Real>& points);

  Manifold<Real>& manifold_;
  Runtime& runtime_;
  Device& device_;
  ManifoldSizes sizes_;
  HeldPoints<Real> current_;
  HeldPoints<Real> accepted_;
  Buffer<Real> results_;

 private:
  /// For each group: the weighted sums of the logarithms, of their squared norms, and of 1.
  std::vector<double> sum_logarithms(const Membership& membership);

  Share for_batches_;
  Index tile_;
  Buffer<Real> bases_;
  Buffer<Real> rows_;
  Buffer<double> sums_;
  Upload<std::int32_t> groups_;
  Upload<WeightedRow> terms_;
  Upload<Index> starts_;
};

}  // namespace infogeo::geometry
