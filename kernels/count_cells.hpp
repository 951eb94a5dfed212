#pragma once

// A sampler's counts are mostly 0, so ranks send each other the cells that are not.

#include "kernels/core/view.hpp"

namespace infogeo {

struct CountCell {
  std::int32_t row;
  std::int32_t topic;
  std::int32_t count;
};

/// Rows that need not be neighbours. Their length is a multiple of 16.
struct CountRows {
  std::int32_t* cells;
  Index rows;
  Index length;
  Index stride = length;

  constexpr std::int32_t* operator[](Index row) const { return cells + row * stride; }
};

/// Every call is queued on the device's stream.
class CountKernels {
 public:
  virtual ~CountKernels() = default;

  virtual void clear(View<std::int64_t> memory) = 0;
  /// Lists the cells that are not 0, in any order, and overwrites `listed` with their number. Reads 4 bytes a
  /// cell.
  virtual void list(const CountRows& rows, CountCell* cells, std::int64_t* listed) = 0;
  /// Adds `sign`, 1 or -1, times their counts, and wraps around. A cell may come many times.
  virtual void add(View<const CountCell> cells, int sign, const CountRows& rows) = 0;
};

}  // namespace infogeo
