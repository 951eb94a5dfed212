#pragma once

#include <vector>

#include "kernels/core/view.hpp"

namespace infogeo::topics {

/// Gives each row a column of its own, so that the sum of their `gains` is greatest. The matrix is finite, on
/// the host, and has no more rows than columns. At most rows^2 columns steps.
std::vector<Index> best_assignment(View<const double, 2> gains);

}  // namespace infogeo::topics
