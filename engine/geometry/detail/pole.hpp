#pragma once

// One point, in whose tangent space others become vectors. All calls are collective unless they say not.

#include "engine/geometry/detail/karcher.hpp"

namespace infogeo::geometry {

struct MeanRequest {
  MeanSettings mean;
  ArraySettings arrays;
  CacheSettings cache;
};

/// `weights` may be empty. Lists the points that are `bad`.
template <class Real>
Means<Real> mean_of(const Items& items, const std::vector<double>& weights, Manifold<Real>& manifold,
                    const MeanRequest& request, std::vector<BadItem>& bad, Runtime& runtime);

/// The point that the user gave as `flag`. It is never mended, since it may be the mean of points that were.
template <class Real>
std::vector<Real> lone_point(const Items& given, const Items& like, Manifold<Real>& manifold,
                             const std::string& flag, Runtime& runtime);

template <class Real>
class Pole {
 public:
  Pole(const std::vector<Real>& point, Manifold<Real>& manifold, Device& device)
      : manifold_(manifold), device_(device), prepared_(manifold, device), rows_(device), found_(device) {
    prepared_.assign(point);
  }

  bool is_fine() const { return prepared_.all().statuses[0] == Status::fine; }

  /// The batch's logarithms on the device, as charts or else as users store them; valid until the next call.
  /// Throws if a point that is fine has none. Not collective.
  Rows<const Real> logarithms(const PointBatch<Real>& batch, const Items& items, bool as_charts = true);
  /// The same of all the items, by rows, on the root. Those of bad points mean nothing.
  std::vector<Real> gather(const Items& items, bool as_charts, Runtime& runtime);

 private:
  Manifold<Real>& manifold_;
  Device& device_;
  HeldPoints<Real> prepared_;
  Buffer<Real> rows_;
  Buffer<Status> found_;
};

}  // namespace infogeo::geometry
