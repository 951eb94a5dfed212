#pragma once

#include <memory>

#include "kernels/count_cells.hpp"

namespace infogeo::cpu {

std::unique_ptr<CountKernels> open_count_kernels(int threads);

}  // namespace infogeo::cpu
