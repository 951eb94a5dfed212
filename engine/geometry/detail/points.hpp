#pragma once

#include <algorithm>
#include <functional>

#include "engine/geometry/detail/feed.hpp"

namespace infogeo::geometry {

/// Prepared points on the device.
template <class Real>
struct PointBatch {
  Range range;
  Rows<const Real> prepared;
  const Verdict* on_device = nullptr;
  std::span<const Verdict> verdicts;
};

/// Points that are on the device for good.
template <class Real>
class HeldPoints {
 public:
  HeldPoints(Manifold<Real>& manifold, Device& device) : manifold_(manifold), device_(device), raw_(device), prepared_(device), on_device_(device) {}

  /// Makes room for these points, of which `put` then fills some.
  void resize(Range range);
  void put(Index first, RawItems<Real> points);
  /// All at once, from points that we made.
  void assign(std::span<const Real> points);

  PointBatch<Real> batch(Range range) const;
  PointBatch<Real> all() const { return batch(range_); }

 private:
  Manifold<Real>& manifold_;
  Device& device_;
  Range range_;
  Buffer<Real> raw_;
  Buffer<Real> prepared_;
  Buffer<Verdict> on_device_;
  std::vector<Verdict> verdicts_;
};

/// A user's points. What a rank `keep`s stays on its device if it fits; the rest is read and prepared when asked for.
template <class Real>
class Points {
 public:
  using Visit = std::function<void(const PointBatch<Real>&)>;

  Points(const Items& items, Manifold<Real>& manifold, Runtime& runtime, bool mend = true);

  const Items& items() const { return feed_.items(); }
  Index size() const { return items().size(); }
  Index batch() const { return batch_; }

  void keep(Range range, const CacheSettings& cache);
  /// Valid until the next call.
  PointBatch<Real> load(Turn turn);
  /// In batches that are a multiple of `granule` long, but for the last.
  void for_batches(Range range, const Visit& visit, Index granule = 1);

  /// The message for an item that was refused.
  std::string complaint(Index item, Verdict verdict) const;
  /// Lists the bad items of all ranks' shares, or throws at one unless `settings` skip them. Collective.
  std::vector<BadItem> check(Range share, const ArraySettings& settings);

 private:
  Manifold<Real>& manifold_;
  Runtime& runtime_;
  Index batch_;
  Feed<Real> feed_;
  Range kept_range_;
  HeldPoints<Real> kept_;
  HeldPoints<Real> passing_;
};

/// Throws the InputError that ends a run at a bad item.
[[noreturn]] void refuse_item(const std::string& complaint);

}  // namespace infogeo::geometry
