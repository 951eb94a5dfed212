#pragma once

#include "engine/geometry/detail/points.hpp"
#include "kernels/matrices.hpp"

namespace infogeo::geometry {

/// For each query, its nearest candidates in order. A place that no candidate fills has the index -1.
template <class Real>
struct Neighbours {
  std::vector<Real> distances;
  std::vector<std::int64_t> indices;
};

/// Distances from a batch of queries to all candidates, a tile at a time.
template <class Real>
class TiledDistances {
 public:
  TiledDistances(Manifold<Real>& manifold, Runtime& runtime)
      : manifold_(manifold),
        kernels_(runtime.device().matrices<Real>()),
        tile_pairs_(std::clamp<Index>(64 * batch_size(runtime, manifold.sizes().raw * sizeof(Real)), 1 << 10,
                                      1 << 24)),
        on_host_(runtime.device().is_host()),
        are_cheap_(manifold.traits().are_cheap),
        tile_(runtime.device()),
        distances_(runtime.device()),
        indices_(runtime.device()) {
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

  /// `Candidates` is Points or HeldPoints.
  template <class Candidates>
  void all(const PointBatch<Real>& queries, Candidates& candidates, Rows<Real> out) {
    for_tiles(queries, candidates, [&](Rows<const Real> tile, const PointBatch<Real>& columns) {
      kernels_.for_each_cell(queries.range.size(), Gather<Real>{tile, nullptr, out.field(columns.range.first),
                                                                columns.range.size()});
    });
  }

  /// Bad candidates are nobody's neighbours.
  template <class Candidates>
  Neighbours<Real> nearest(const PointBatch<Real>& queries, Candidates& candidates, Index kept) {
    const Index count = queries.range.size();
    Real* distances = distances_.resize(count * kept).data;
    std::int64_t* indices = indices_.resize(count * kept).data;
    for_tiles(queries, candidates, [&](Rows<const Real> tile, const PointBatch<Real>& columns) {
      kernels_.for_each_cell(
          count, KeepNearest<Real>{tile, columns.range.first, columns.range.size(), candidates.size(),
                                   columns.on_device, kept, distances, indices});
    });
    return {distances_.to_host(), indices_.to_host()};
  }

 private:
  template <class Candidates, class Use>
  void for_tiles(const PointBatch<Real>& queries, Candidates& candidates, const Use& use) {
    const Index rows = queries.range.size();
    const Index widest = ceil_div(tile_pairs_, rows);
    candidates.for_batches({0, candidates.size()}, [&](const PointBatch<Real>& batch) {
      for (Index first = batch.range.first; first < batch.range.last; first += widest) {
        const PointBatch<Real> columns = batch.part({first, std::min(first + widest, batch.range.last)});
        const Index width = columns.range.size();
        Real* tile = tile_.resize(rows * width).data;
        manifold_.distances({queries.prepared, columns.prepared, rows * width, width}, tile);
        use(Rows<const Real>{tile, width}, columns);
      }
    });
  }

  Manifold<Real>& manifold_;
  MatrixKernels<Real>& kernels_;
  Index tile_pairs_;
  bool on_host_;
  bool are_cheap_;
  Buffer<Real> tile_;
  Buffer<Real> distances_;
  Buffer<std::int64_t> indices_;
};

}  // namespace infogeo::geometry
