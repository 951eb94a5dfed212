#pragma once

#include "kernels/core/range.hpp"

namespace infogeo::cpu {

/// out = alpha a b + beta out, for a `b` that stays in the cache. BLAS would spend as long on packing the
/// large matrix as on the product; this reads it in place. Each result is one chain over the depth.
struct ThinProduct {
  const double* a;
  Index a_row_step;
  Index a_depth_step;
  const double* b;  // [depth, width]
  double* out;      // [rows, width]
  Index width;
  Index depth;
  double alpha;
  double beta;
};

/// A width that is a multiple of this wastes no lanes.
constexpr Index thin_product_lanes = 8;

void multiply_rows(const ThinProduct& product, Range rows);

}  // namespace infogeo::cpu
