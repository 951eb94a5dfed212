#pragma once

#include <algorithm>

#include "kernels/core/view.hpp"
#include "kernels/cuda/launch.cuh"

namespace infogeo::cuda {

constexpr int cell_threads = 128;

/// Neighbouring threads take neighbouring cells.
template <class Operation>
__global__ void __launch_bounds__(cell_threads)
    compute_cells(Operation operation, Index first_item, unsigned columns, unsigned cells) {
  const unsigned cell = blockIdx.x * cell_threads + threadIdx.x;
  if (cell < cells) operation(first_item + cell / columns, cell % columns);
}

/// Queues a CellOperation, in launches whose cells count in 32 bits.
template <class Operation>
void launch_cells(cudaStream_t stream, Index items, const Operation& operation) {
  const Index columns = operation.columns();
  const Index most_items = std::max<Index>(INT32_MAX / columns, 1);
  for (Index first = 0; first < items; first += most_items) {
    const Index cells = std::min(most_items, items - first) * columns;
    launch("start a kernel", compute_cells<Operation>,
           {static_cast<unsigned>(ceil_div(cells, cell_threads)), cell_threads, 0, stream}, operation, first,
           columns, cells);
  }
}

}  // namespace infogeo::cuda
