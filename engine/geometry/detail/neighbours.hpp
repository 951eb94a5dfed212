#pragma once

#include "engine/geometry/detail/points.hpp"
#include "engine/neighbours/exact_search.hpp"

namespace infogeo::geometry {

/// The exact search under a manifold's distance, with tiles and batches sized for it.
template <class Real>
class TiledDistances {
 public:
  TiledDistances(Manifold<Real>& manifold, Runtime& runtime)
      : manifold_(manifold),
        tile_pairs_(std::clamp<Index>(64 * batch_size(runtime, manifold.sizes().raw * sizeof(Real)), 1 << 10,
                                      1 << 24)),
        on_host_(runtime.device().is_host()),
        are_cheap_(manifold.traits().are_cheap),
        search_(runtime.device()) {
    if (are_cheap_) tile_pairs_ = on_host_ ? Index{runtime.threads()} << 16 : 1 << 24;
  }

  /// How many queries to bring at a time, if each has `results`. Candidates that are not kept are prepared
  /// anew for each such batch, and a GPU needs thousands, since one thread finds a query's nearest.
  Index queries_for(Index candidates, Index results) const {
    if (are_cheap_)
      return std::clamp<Index>((on_host_ ? 1 << 20 : 1 << 24) / std::max<Index>(results, 1), 32,
                               on_host_ ? 256 : 8192);
    const Index wanted = std::max<Index>(tile_pairs_ / std::max<Index>(candidates, 1), on_host_ ? 256 : 8192);
    return std::max<Index>(std::min(wanted, tile_pairs_ / std::max<Index>(results, 1)), 16);
  }

  /// Queues every distance into `out`. `Candidates` is Points or HeldPoints.
  template <class Candidates>
  void all(const PointBatch<Real>& queries, Candidates& candidates, Rows<Real> out) {
    search_.all_distances(queries.range.size(), blocks_of(queries, candidates), out);
  }

  /// Bad candidates are nobody's neighbours.
  template <class Candidates>
  Neighbours<Real> nearest(const PointBatch<Real>& queries, Candidates& candidates, Index kept) {
    return search_.nearest(queries.range.size(), candidates.size(), kept, blocks_of(queries, candidates));
  }

 private:
  template <class Candidates>
  auto blocks_of(const PointBatch<Real>& queries, Candidates& candidates) {
    return [this, &queries, &candidates](const auto& visit) {
      const Index rows = queries.range.size();
      candidates.for_batches({0, candidates.size()}, [&](const PointBatch<Real>& batch) {
        const auto fill = [&](Range columns, Real* tile) {
          manifold_.distances(
              {queries.prepared, batch.part(columns).prepared, rows * columns.size(), columns.size()}, tile);
        };
        visit({batch.range, ceil_div(tile_pairs_, rows), fill, batch.on_device});
      });
    };
  }

  Manifold<Real>& manifold_;
  Index tile_pairs_;
  bool on_host_;
  bool are_cheap_;
  ExactSearch<Real> search_;
};

}  // namespace infogeo::geometry
