#pragma once

// Exact k nearest neighbours, under any distance that the caller can compute a tile at a time.

#include <algorithm>
#include <cmath>
#include <functional>
#include <span>
#include <vector>

#include "kernels/core/buffer.hpp"
#include "kernels/core/range.hpp"
#include "kernels/matrices.hpp"

namespace infogeo {

/// One neighbour of a query. Neighbours sort by distance and then by index; the default is an empty place.
template <class Real>
struct Neighbour {
  Real distance = INFINITY;
  std::int64_t index = -1;

  auto operator<=>(const Neighbour&) const = default;
};

/// Each query's k nearest candidates, the nearest first. A place that no candidate fills has the index -1.
template <class Real>
struct Neighbours {
  std::vector<Real> distances;        // [queries, k]
  std::vector<std::int64_t> indices;  // [queries, k]

  /// Returns them as pairs, with `first` added to each index, as for a rank whose share starts there.
  std::vector<Neighbour<Real>> numbered_from(Index first) const {
    std::vector<Neighbour<Real>> pairs(indices.size());
    for (std::size_t place = 0; place < pairs.size(); ++place) {
      if (indices[place] >= 0) pairs[place] = {distances[place], first + indices[place]};
    }
    return pairs;
  }
};

/// Merges the neighbours that each rank found in its share, [ranks, queries, k], into the nearest of all,
/// [queries, k].
template <class Real>
std::vector<Neighbour<Real>> merge_neighbours(const std::vector<Neighbour<Real>>& by_rank, Index queries,
                                              Index k) {
  std::vector<Neighbour<Real>> nearest(queries * k);
  std::vector<Neighbour<Real>> all;
  for (Index query = 0; query < queries; ++query) {
    all.clear();
    for (Index first = query * k; first < std::ssize(by_rank); first += queries * k)
      all.insert(all.end(), by_rank.begin() + first, by_rank.begin() + first + k);
    std::ranges::partial_sort_copy(all, std::span(nearest).subspan(query * k, k));
  }
  return nearest;
}

/// Consecutive candidates that are ready on the device, and the way to measure them.
template <class Real>
struct CandidateBlock {
  Range range;
  /// The most candidates in one tile.
  Index tile_width;
  /// Queues the distances from every query to some of the block's candidates, as [queries, columns.size()].
  std::function<void(Range columns, Real* tile)> fill;
  /// A status for each of the block's candidates, on the device. Null if all are fine.
  const Status* statuses = nullptr;
};

/// Compares a batch of queries with every candidate. It keeps its buffers from call to call.
template <class Real>
class ExactSearch {
 public:
  using Visit = std::function<void(const CandidateBlock<Real>&)>;
  /// Visits all the candidates in order, from 0, a block at a time. So they need not all fit in memory.
  using Blocks = std::function<void(const Visit&)>;

  explicit ExactSearch(Device& device)
      : kernels_(device.matrices<Real>()), tile_(device), distances_(device), indices_(device) {}

  /// Allocates a tile of just this many distances, where room to grow would be a waste.
  void reserve_tile(Index pairs) { tile_.resize_exactly(pairs); }

  /// Finds each query's k nearest. Ties go to the lower index. A candidate that is not fine, or whose
  /// distance is infinite or NaN, is nobody's neighbour. Waits for the device.
  Neighbours<Real> nearest(Index queries, Index candidates, Index k, const Blocks& blocks) {
    if (candidates == 0)
      return {std::vector<Real>(queries * k, INFINITY), std::vector<std::int64_t>(queries * k, -1)};
    Real* distances = distances_.resize(queries * k).data;
    std::int64_t* indices = indices_.resize(queries * k).data;
    for_tiles(queries, blocks, [&](Rows<const Real> tile, Range columns, const Status* statuses) {
      kernels_.for_each_cell(queries, TopK<Real>{tile, columns.first, columns.size(), candidates, statuses, k,
                                                 distances, indices});
    });
    return {distances_.to_host(), indices_.to_host()};
  }
  /// Finds each query's k nearest among candidates that are all in one block.
  Neighbours<Real> nearest(Index queries, Index k, const CandidateBlock<Real>& all) {
    return nearest(queries, all.range.size(), k, [&](const Visit& visit) { visit(all); });
  }

  /// Queues every distance into `out`, which is [queries, candidates] on the device.
  void all_distances(Index queries, const Blocks& blocks, Rows<Real> out) {
    for_tiles(queries, blocks, [&](Rows<const Real> tile, Range columns, const Status* /*statuses*/) {
      kernels_.for_each_cell(queries, Gather<Real>{tile, nullptr, out.field(columns.first), columns.size()});
    });
  }

 private:
  template <class Use>
  void for_tiles(Index queries, const Blocks& blocks, const Use& use) {
    blocks([&](const CandidateBlock<Real>& block) {
      for (Index first = block.range.first; first < block.range.last; first += block.tile_width) {
        const Range columns{first, std::min(first + block.tile_width, block.range.last)};
        Real* tile = tile_.resize(queries * columns.size()).data;
        block.fill(columns, tile);
        use(Rows<const Real>{tile, columns.size()}, columns,
            block.statuses != nullptr ? block.statuses + (first - block.range.first) : nullptr);
      }
    });
  }

  MatrixKernels<Real>& kernels_;
  Buffer<Real> tile_;
  Buffer<Real> distances_;
  Buffer<std::int64_t> indices_;
};

}  // namespace infogeo
