#pragma once

#include <cstdint>
#include <vector>

#include "engine/mixtures/detail/rows.hpp"

namespace infogeo::mixtures {

/// What one pass over the rows finds. The same on every rank, and on any number of them.
struct Survey {
  /// Each column's mean and standard deviation. A constant column has the scale 1, unless it is large.
  Units units;
  std::vector<Index> constant_columns;
  /// No value in standard units is larger, and this is at least 1.
  double reach = 1;
  std::uint64_t fingerprint = 0;
  /// In standard units: a random row from each of so many equal parts of the array.
  std::vector<double> sample;
  /// Rows too far from the others to be of their clusters, and too few to make one. All else is without them.
  std::vector<Index> outliers;
  /// In standard units, the variance that rounding to a grid has taken from each column; or 0.
  std::vector<double> grid_variances;
};

/// Also refuses bad values. Collective: each rank reads a part.
Survey survey_rows(const ArrayReader& array, Index sample_rows, const Runtime& runtime);

constexpr double near_fence = 10;
/// For each column, `reach` times as far beyond its middle 96% as that is wide.
std::vector<std::pair<double, double>> fences_of(const std::vector<double>& sample, Index width,
                                                 double reach);

}  // namespace infogeo::mixtures
