#pragma once

#include <memory>

#include "kernels/topic_tables.hpp"

namespace infogeo::cpu {

std::unique_ptr<TableKernels> open_table_kernels(int threads);

}  // namespace infogeo::cpu
