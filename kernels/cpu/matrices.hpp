#pragma once

#include <memory>

#include "kernels/matrices.hpp"

namespace infogeo::cpu {

/// Up to these sizes a matrix has a SIMD lane: in packs of four vectors, and then of one. Beyond, LAPACK has
/// it.
constexpr int largest_in_wide_packs = 24;
constexpr int largest_in_lanes = 128;

template <class Real>
std::unique_ptr<MatrixKernels<Real>> make_matrix_kernels(Device& device, int threads);

}  // namespace infogeo::cpu
