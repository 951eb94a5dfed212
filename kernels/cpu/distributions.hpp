#pragma once

#include <memory>

#include "kernels/core/range.hpp"
#include "kernels/distributions.hpp"

namespace infogeo::cpu {

template <class Real>
std::unique_ptr<DistributionKernels<Real>> make_distribution_kernels(int threads);

/// Any SIMD level's panel of candidates divides this.
constexpr Index widest_panel = 64;

/// One thread's part of a call, at the SIMD level now chosen. Row by row, `columns` is not used.
void sum_some_pairs(const Pairs<float>& pairs, const PairSum<float>& sum, Range rows, Range columns,
                    float* out);
void sum_some_pairs(const Pairs<double>& pairs, const PairSum<double>& sum, Range rows, Range columns,
                    double* out);
void some_sparse_gaps(const SparseGaps& gaps, Index panel, Range candidates);

}  // namespace infogeo::cpu
