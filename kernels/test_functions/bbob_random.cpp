#include "kernels/test_functions/bbob_random.hpp"

#include <array>
#include <cmath>
#include <numbers>
#include <numeric>
#include <random>

namespace infogeo::bbob {

/// Park and Miller's generator, shuffled through a table of 32 states.
std::vector<double> uniforms(Index count, Index seed) {
  std::minstd_rand0 next(seed);
  next.discard(8);
  std::array<std::minstd_rand0::result_type, 32> table{};
  for (int slot = 31; slot >= 0; --slot) table[slot] = next();
  auto drawn = table[0];
  std::vector<double> numbers(count);
  for (double& number : numbers) {
    auto& slot = table[drawn / 67108865];
    drawn = slot;
    slot = next();
    number = static_cast<double>(drawn) / std::minstd_rand0::modulus;
  }
  return numbers;
}

std::vector<double> normals(Index count, Index seed) {
  std::vector<double> numbers = uniforms(2 * count, seed);
  for (Index i = 0; i < count; ++i)
    numbers[i] = std::sqrt(-2 * std::log(numbers[i])) * std::cos(2 * std::numbers::pi * numbers[count + i]);
  numbers.resize(count);
  return numbers;
}

LinearMap random_rotation(Index dimension, Index seed) {
  LinearMap rotation(dimension, dimension);
  rotation.cells = normals(dimension * dimension, seed);
  for (Index j = 0; j < dimension; ++j) {
    double* column = &rotation(0, j);
    for (Index k = 0; k < j; ++k) {
      const double* earlier = &rotation(0, k);
      const double overlap = std::inner_product(column, column + dimension, earlier, 0.0);
      for (Index i = 0; i < dimension; ++i) column[i] -= overlap * earlier[i];
    }
    const double length = std::sqrt(std::inner_product(column, column + dimension, column, 0.0));
    for (Index i = 0; i < dimension; ++i) column[i] /= length;
  }
  return rotation;
}

std::vector<double> random_optimum(Index dimension, Index seed) {
  std::vector<double> point = uniforms(dimension, seed);
  for (double& x : point) {
    x = 8 * std::floor(1e4 * x) / 1e4 - 4;
    if (x == 0) x = -1e-5;
  }
  return point;
}

}  // namespace infogeo::bbob
