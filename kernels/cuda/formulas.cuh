#pragma once

// The test functions' formulas, with a thread for each coordinate.

#include <cmath>
#include <numbers>

#include "kernels/cuda/launch.cuh"
#include "kernels/test_functions/tables.hpp"

namespace infogeo::cuda::formulas {

using Number = double;

#define INFOGEO_FORMULA __device__ inline

INFOGEO_FORMULA Number select(bool holds, Number yes, Number no) { return holds ? yes : no; }

struct Cell {
  const double* row;
  int place;
  int length;

  INFOGEO_FORMULA Number index() const { return place; }
  INFOGEO_FORMULA Number value(int offset) const {
    const bool outside = (offset < 0 && place == 0) || (offset > 0 && place == length - 1);
    return row[outside ? place : place + offset];
  }
  INFOGEO_FORMULA Number of(const double* table, int offset) const { return table[place + offset]; }
};

#include "kernels/test_functions/transforms_inl.hpp"
// The formulas use the transforms.
#include "kernels/test_functions/formulas_inl.hpp"
#undef INFOGEO_FORMULA

}  // namespace infogeo::cuda::formulas
