#pragma once

// What the experimental methods solve on the host. Matrices are square, and by rows.

#include <vector>

#include "kernels/core/view.hpp"

namespace infogeo::networks {

/// U V^T, for a matrix U S V^T.
std::vector<double> nearest_orthogonal(const std::vector<double>& matrix, Index order);

/// Fits a stable linear system of at most this rank to successive differences, given their Gram matrix, and
/// returns the combination of them that it predicts for the sum of the next `ahead`.
std::vector<double> predicted_jump(const std::vector<double>& gram, Index order, Index rank, Index ahead);

}  // namespace infogeo::networks
