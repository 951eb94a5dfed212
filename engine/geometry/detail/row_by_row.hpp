#pragma once

#include "engine/data/item_results.hpp"
#include "engine/geometry/detail/points.hpp"

namespace infogeo::geometry {

/// Arrays of points, and perhaps one of tangent vectors, that go together row by row.
struct RowInputs {
  std::vector<Items> points;
  std::optional<Items> vectors;

  std::vector<Items> all() const;
  /// Their `leader_of`. Throws unless their items have one shape.
  Items leader() const;
};

/// Of values that are not negative, which all ranks have or none. Collective.
std::optional<double> largest_on_ranks(std::optional<double> value, const Ranks& ranks);

/// Computes `count` results from the rows of each input, in the order of RowInputs::all.
template <class Real>
using RowKernel = std::function<void(Index count, std::span<const Rows<const Real>> inputs, Rows<Real> out)>;

/// Streams the rows through `kernel` to the stream's /result, which it leaves unfinished. Collective.
template <class Real>
ArrayResult map_rows(const RowInputs& inputs, Manifold<Real>& manifold, const RowKernel<Real>& kernel,
                     const ResultLayout& layout, ResultStream& stream, const ArraySettings& settings,
                     Runtime& runtime);

}  // namespace infogeo::geometry
