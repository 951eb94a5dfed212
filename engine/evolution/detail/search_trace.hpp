#pragma once

#include <vector>

#include "engine/evolution/optimiser.hpp"

namespace infogeo::evolution {

/// A row for each generation. When there are too many, it keeps those of every second, then every fourth, and
/// so on.
class SearchTrace {
 public:
  static constexpr Index columns = 6;
  static constexpr const char* column_names =
      "generation,evaluations,population,best_value,generation_best,generation_median";

  const std::vector<double>& rows() const { return rows_; }
  void restore(std::vector<double> rows) { rows_ = std::move(rows); }

  void record(const Standing& now, Index population) {
    const Index stride = rows_.empty() ? 1 : static_cast<Index>(rows_[0]);
    if (now.generations % stride != 0) return;
    rows_.insert(rows_.end(), {static_cast<double>(now.generations), static_cast<double>(now.evaluations),
                               static_cast<double>(population), now.best_value, now.generation_best,
                               now.generation_median});
    constexpr Index most_rows = Index{1} << 16;
    if (std::ssize(rows_) < most_rows * columns) return;
    for (Index row = 0; row < most_rows / 2; ++row)
      std::copy_n(&rows_[(2 * row + 1) * columns], columns, &rows_[row * columns]);
    rows_.resize(most_rows / 2 * columns);
  }

 private:
  std::vector<double> rows_;
};

}  // namespace infogeo::evolution
