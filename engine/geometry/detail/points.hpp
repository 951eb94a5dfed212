#pragma once

#include <algorithm>
#include <functional>

#include "engine/data/feed.hpp"
#include "engine/geometry/manifold.hpp"
#include "engine/geometry/settings.hpp"

namespace infogeo::geometry {

/// Prepared points on the device.
template <class Real>
struct PointBatch {
  Range range;
  Rows<const Real> prepared;
  const Status* on_device = nullptr;
  std::span<const Status> statuses;

  PointBatch part(Range inner) const {
    const Index place = inner.first - range.first;
    return {inner, prepared.from(place), on_device + place, statuses.subspan(place, inner.size())};
  }
};

/// Points that are on the device for good.
template <class Real>
class HeldPoints {
 public:
  HeldPoints(Manifold<Real>& manifold, Device& device)
      : manifold_(manifold), device_(device), raw_(device), prepared_(device), on_device_(device) {}

  /// Makes room for these points, of which `put` then fills some.
  void resize(Range range);
  void put(Index first, RawItems<Real> points);
  /// All at once, from points that we made.
  void assign(std::span<const Real> points);

  Index size() const { return range_.size(); }
  PointBatch<Real> all() const {
    return {range_, {prepared_.view().data, manifold_.sizes().prepared}, on_device_.view().data, statuses_};
  }
  void for_batches(Range range, const std::function<void(const PointBatch<Real>&)>& visit) const {
    visit(all().part(range));
  }

 private:
  Manifold<Real>& manifold_;
  Device& device_;
  Range range_;
  Buffer<Real> raw_;
  Buffer<Real> prepared_;
  Buffer<Status> on_device_;
  std::vector<Status> statuses_;
};

/// A user's points. What a rank `keep`s stays on its device if it fits; the rest is read and prepared when
/// asked for.
template <class Real>
class Points {
 public:
  using Visit = std::function<void(const PointBatch<Real>&)>;

  Points(const Items& items, Manifold<Real>& manifold, Runtime& runtime);

  const Feed<Real>& feed() const { return feed_; }
  const Items& items() const { return feed_.items(); }
  Index size() const { return items().size(); }
  Index batch() const { return batch_; }

  void keep(Range range, const CacheSettings& cache);
  /// Valid until the next call.
  PointBatch<Real> load(BatchRanges turn);
  /// In batches that are a multiple of `granule` long, but for the last.
  void for_batches(Range range, const Visit& visit, Index granule = 1);

  std::string complaint(Index item, Status status) const { return feed_.complaint(manifold_, item, status); }
  /// Lists the bad items of all ranks' shares, or throws at one unless `settings` skip them. Collective.
  std::vector<BadItem> check(const ArraySettings& settings, std::optional<Range> share = {});

 private:
  Manifold<Real>& manifold_;
  Runtime& runtime_;
  Index batch_;
  Feed<Real> feed_;
  Range kept_range_;
  HeldPoints<Real> kept_;
  HeldPoints<Real> passing_;
};

}  // namespace infogeo::geometry
