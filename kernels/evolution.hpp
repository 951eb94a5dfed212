#pragma once

#include <variant>

#include "kernels/dense.hpp"
#include "kernels/evolution/gradients.hpp"
#include "kernels/evolution/ranking.hpp"
#include "kernels/evolution/sampling.hpp"
#include "kernels/matrices/row_operations.hpp"

namespace infogeo {

/// Each is a struct with `columns()`, whose call operator computes one cell of one item on any device.
using EvolutionOperation =
    std::variant<StretchTails, PlaceCandidates, PackBits, Summarise, WeighSamples, WeighRows,
                 SeparableGradient, SeparableStep, SumBlocks, FromFixedPoint, AddOuterProduct, Traces, Cubic,
                 Combine<double>, SquaredNorm<double>>;

/// The kernels of evolution strategies. Calls are queued on the device's stream, and an item's result depends
/// on the item alone.
struct EvolutionKernels : BuiltOnDense<double> {
  using BuiltOnDense::BuiltOnDense;
  virtual ~EvolutionKernels() = default;

  /// Standard normal numbers, with the resolution of f32. Row r is item `first + r` of the stream.
  virtual void draw(const Random& stream, Index first, View<double, 2> noise) = 0;
  /// Ascending, with equal keys in their first order. No key is NaN.
  virtual void sort(View<const double> keys, double* sorted, std::int32_t* order) = 0;
  virtual void for_each_cell(Index items, const EvolutionOperation& operation) = 0;
};

}  // namespace infogeo
