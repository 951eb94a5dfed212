#pragma once

// Operations that stream arrays of points to a result: row by row, where an array of one item serves every
// row, or all with all.

#include "engine/data/item_results.hpp"
#include "engine/geometry/detail/points.hpp"

namespace infogeo::geometry {

/// Arrays of points, and perhaps one of tangent vectors, that go together row by row.
struct RowInputs {
  std::vector<Items> points;
  std::optional<Items> vectors;

  std::vector<Items> all() const;
  /// The array that gives the result its rows. Throws unless all items have one shape.
  Items leader() const;
};

/// The largest of the ranks' values. None may be negative, and all ranks or none must have one. Collective.
std::optional<double> largest_on_ranks(std::optional<double> value, const Ranks& ranks);

/// Computes `count` results from the rows of each input, in the order of RowInputs::all.
template <class Real>
using RowKernel = std::function<void(Index count, std::span<const Rows<const Real>> inputs, Rows<Real> out)>;

enum class Operation { geodesic, log, exp, transport, transport_map };
constexpr auto names_of(Operation /*unused*/) {
  return std::array{"geodesic", "log", "exp", "transport", "transport-map"};
}

/// `time` is for a geodesic. A transport map needs the Wasserstein metric on SPD matrices.
template <class Real>
RowKernel<Real> kernel_of(Operation operation, Real time, Manifold<Real>& manifold);

/// Streams the rows through `kernel` to the stream's /result, which it leaves unfinished. Collective.
template <class Real>
ArrayResult map_rows(const RowInputs& inputs, Manifold<Real>& manifold, const RowKernel<Real>& kernel,
                     const ResultLayout& layout, ResultStream& stream, const ArraySettings& settings,
                     Runtime& runtime);

struct Comparison {
  const Pairing& pairing;
  const Sink& output;
  const ArraySettings& arrays;
  const CacheSettings& cache;
  Attributes attributes;
};

/// Writes the distances of two arrays' points. Collective.
template <class Real>
ArrayResult compare(const Comparison& settings, const RowInputs& inputs, Manifold<Real>& manifold,
                    Runtime& runtime);

}  // namespace infogeo::geometry
