#pragma once

#include "engine/geometry/detail/row_by_row.hpp"

namespace infogeo::geometry {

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
