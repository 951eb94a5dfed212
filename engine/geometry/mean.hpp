#pragma once

// The mean of an array's points, and the tangent space at a base point. Calls are collective unless they say
// not.

#include "engine/geometry/detail/points.hpp"

namespace infogeo::geometry {

/// The means of one or more groups of points, end to end.
template <class Real>
struct Means {
  std::vector<Real> points;
  std::vector<MeanReport> reports;

  void set(Index group, const Means& one) {
    std::ranges::copy(one.points, &points[group * std::ssize(one.points)]);
    reports[group] = one.reports[0];
  }
};

struct MeanRequest {
  MeanSettings mean;
  ArraySettings arrays;
  CacheSettings cache;
};

/// Reads a weight for each point, or none from an empty source. They are scaled so that no sum overflows.
std::vector<double> read_weights(const Source& source, const Items& points, const ArraySettings& arrays,
                                 const Ranks& ranks);

/// The weighted Karcher mean. `weights` may be empty. Fills `bad` with the points that were left out.
template <class Real>
Means<Real> mean_of(const Items& items, const std::vector<double>& weights, Manifold<Real>& manifold,
                    const MeanRequest& request, std::vector<BadItem>& bad, Runtime& runtime);

/// The point that the user gave as the `setting`, which is a `key`. It is never regularised, since it may be
/// the mean of points that were.
template <class Real>
std::vector<Real> lone_point(const Items& given, const Items& like, Manifold<Real>& manifold,
                             const std::string& setting, Runtime& runtime);

/// A point in whose tangent space others become vectors.
template <class Real>
class BasePoint {
 public:
  BasePoint(const std::vector<Real>& point, Manifold<Real>& manifold, Device& device)
      : manifold_(manifold), device_(device), prepared_(manifold, device), rows_(device), found_(device) {
    prepared_.assign(point);
  }

  bool is_fine() const { return prepared_.all().statuses[0] == Status::fine; }

  /// The batch's logarithms on the device, as charts or else as users store them; valid until the next call.
  /// Throws if a point that is fine has none. Not collective.
  Rows<const Real> logarithms(const PointBatch<Real>& batch, const Items& items, bool as_charts = true);
  /// The logarithms of all the items, by rows, on the root. The rows of bad points mean nothing.
  std::vector<Real> gather(const Items& items, bool as_charts, Runtime& runtime);

 private:
  Manifold<Real>& manifold_;
  Device& device_;
  HeldPoints<Real> prepared_;
  Buffer<Real> rows_;
  Buffer<Status> found_;
};

}  // namespace infogeo::geometry
