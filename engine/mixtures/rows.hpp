#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "engine/data/survey.hpp"
#include "engine/runtime/runtime.hpp"

namespace infogeo::mixtures {

/// The rows, which then refuse a value that is not finite, or whose square would not be.
Items checked_rows(const Items& rows);

/// All sums are taken in standard units, z = (x - centre) / scale, so that no offset costs them digits.
struct Units {
  std::vector<double> centre;
  std::vector<double> scale;
  /// In training, each column's least and greatest value that is no outlier; or none.
  std::vector<std::pair<double, double>> fences;

  bool is_outlier(const double* row) const;
  /// An outlier gets NaN for its first value.
  void standardise(std::span<double> rows) const;
  /// What a log density in standard units is higher by.
  double log_volume() const;
};

/// What one pass over the rows finds. It is the same on every rank, and on any number of ranks.
struct Survey {
  /// Each column's mean and standard deviation. A constant column has the scale 1, unless it is large.
  Units units;
  std::vector<Index> constant_columns;
  /// No value in standard units is larger, and this is at least 1.
  double reach = 1;
  std::uint64_t fingerprint = 0;
  /// In standard units: a random row from each of so many equal parts of the array.
  std::vector<double> sample;
  /// Rows too far from the others to be of their clusters, and too few to make one. The other fields leave
  /// them out.
  std::vector<Index> outliers;
  /// In standard units, the variance that rounding to a grid has taken from each column; or 0.
  std::vector<double> grid_variances;
};

/// Surveys the rows, and refuses bad values. Collective: each rank reads a part.
Survey survey_rows(const Items& rows, Index sample_rows, const Runtime& runtime);

constexpr double near_fence = 10;
/// For each column, `reach` times as far beyond its middle 96% as that is wide.
std::vector<std::pair<double, double>> fences_of(const std::vector<double>& sample, Index width,
                                                 double reach);

}  // namespace infogeo::mixtures
