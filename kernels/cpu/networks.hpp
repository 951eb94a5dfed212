#pragma once

#include <memory>

#include "kernels/core/range.hpp"
#include "kernels/networks.hpp"

namespace infogeo::cpu {

template <class Real>
std::unique_ptr<NetworkKernels<Real>> make_network_kernels(Device& device, int threads);

/// At the chosen SIMD level. `places` count the operation's cells by rows.
void compute_cells(const NetworkCells<float>& operation, Range places);
void compute_cells(const NetworkCells<double>& operation, Range places);
double short_dot(const float* a, const float* b, Index count);
double short_dot(const double* a, const double* b, Index count);

}  // namespace infogeo::cpu
