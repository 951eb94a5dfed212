#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/io/array/array_reader.hpp"
#include "engine/runtime/runtime.hpp"

namespace infogeo::mixtures {

/// A user's array with an item a row. A table with a header gives the `columns`, if any are named.
/// Collective.
ArrayReader open_rows(const std::string& specification, const std::vector<std::string>& columns,
                      const Ranks& ranks);

/// Refuses a value that is not finite, or whose square would not be.
std::vector<double> read_rows(const ArrayReader& array, Range rows);

/// "column 2", or "column 2 ('mass')".
std::string column_name(const ArrayReader& array, Index column);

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

/// Warns if the runtime has taken a GPU. Collective.
void say_that_no_gpu_is_used(Runtime& runtime);

}  // namespace infogeo::mixtures
