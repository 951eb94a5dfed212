#pragma once

#include <memory>

#include "kernels/dense.hpp"

namespace infogeo::cpu {

template <class Real>
std::unique_ptr<DenseKernels<Real>> make_dense_kernels(int threads);

}  // namespace infogeo::cpu
