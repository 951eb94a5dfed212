#pragma once

// The random numbers that fix a BBOB instance. They must be COCO's own, so they are not Philox streams.

#include <vector>

#include "kernels/test_functions/recipe.hpp"

namespace infogeo::bbob {

/// Seeds run from 1 to 2^31 - 2.
std::vector<double> uniforms(Index count, Index seed);
std::vector<double> normals(Index count, Index seed);

LinearMap random_rotation(Index dimension, Index seed);
/// In [-4, 4], with no coordinate at zero.
std::vector<double> random_optimum(Index dimension, Index seed);

}  // namespace infogeo::bbob
