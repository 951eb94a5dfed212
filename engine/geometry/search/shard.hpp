#pragma once

#include "engine/geometry/detail/neighbours.hpp"
#include "engine/geometry/search/index_file.hpp"

namespace infogeo::geometry {

template <class Real>
struct Found {
  Real distance = INFINITY;
  std::int64_t point = -1;

  auto operator<=>(const Found&) const = default;
};

/// A rank's share of an index's points, on its device, with their places in the tables. No call is
/// collective.
template <class Real>
class Shard {
 public:
  Shard(const IndexReader& index, Index tables, const Items& points, Manifold<Real>& manifold,
        Runtime& runtime);

  /// For each query in turn, the `kept` nearest of this rank's points in its buckets.
  std::vector<Found<Real>> rank(const PointBatch<Real>& queries,
                                std::span<const std::span<const Bucket>> buckets, Index kept);
  /// The same of all this rank's points.
  std::vector<Found<Real>> rank_exactly(const PointBatch<Real>& queries, Index kept);
  Index distances_measured() const { return measured_; }

  /// As TiledDistances wants its candidates.
  Index size() const { return share_.size(); }
  void for_batches(Range range, const std::function<void(const PointBatch<Real>&)>& visit);

 private:
  /// The part of a table's order that lies here.
  struct Order {
    std::vector<std::int32_t> points;  // within the share
    std::vector<std::int32_t> places;  // in the whole order; empty if this is that

    std::span<const std::int32_t> within(const Bucket& bucket) const;
  };

  void load(const Items& points, const std::vector<bool>& is_indexed);
  std::vector<std::int32_t> candidates_in(std::span<const Bucket> buckets, std::vector<bool>& is_taken) const;
  /// Valid until the next call.
  PointBatch<Real> prepared(Rows<const Real> rows, Range range);
  /// Queues the distances of some pairs. `query_of` ascends.
  void measure(Rows<const Real> queries, std::span<const std::int32_t> query_of,
               std::span<const std::int32_t> points, Real* out);

  Manifold<Real>& manifold_;
  Runtime& runtime_;
  Device& device_;
  Range share_;
  /// Points that preparing makes much larger are kept as they are, and prepared for each use.
  bool keeps_raw_;
  Index width_;
  Real epsilon_;
  std::vector<Order> orders_;
  Buffer<Real> rows_;
  Buffer<Status> statuses_;
  Buffer<Real> gathered_;
  Buffer<Real> gathered_queries_;
  Buffer<Real> prepared_;
  Buffer<Status> unread_;
  Buffer<Real> distances_;
  Upload<std::int32_t> places_;
  Upload<std::int32_t> query_places_;
  Index measured_ = 0;
};

}  // namespace infogeo::geometry
