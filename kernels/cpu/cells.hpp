#pragma once

#include <algorithm>

#include "kernels/core/parallel.hpp"
#include "kernels/matrices/row_operations.hpp"

namespace infogeo::cpu {

template <class Operation>
void run_item(const Operation& operation, Index item) {
  const Index columns = operation.columns();
  for (Index column = 0; column < columns; ++column) operation(item, column);
}

template <class Real>
void run_item(const Gather<Real>& gather, Index item) {
  std::copy_n(gather.from[gather.places != nullptr ? gather.places[item] : item], gather.width,
              gather.out[item]);
}

/// Runs a CellOperation on `count` items.
template <class Operation>
void run_cells(int threads, Index count, const Operation& operation) {
  const Index grain = std::max(ceil_div(count, Index{8} * threads), Index{1});
  parallel_for(threads, count, grain, [&](Index first, Index last, int /*thread*/) {
    const Operation mine = operation;  // a copy, which the results cannot alias
    for (Index item = first; item < last; ++item) run_item(mine, item);
  });
}

}  // namespace infogeo::cpu
