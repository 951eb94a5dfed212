#include "kernels/test_functions/recipe.hpp"

#include <cmath>

namespace infogeo {

std::vector<double> geometric_scales(Index dimension, double last) {
  std::vector<double> scales(dimension, 1.0);
  for (Index i = 1; i < dimension; ++i) scales[i] = std::pow(last, static_cast<double>(i) / (dimension - 1));
  return scales;
}

std::vector<double> first_and_others(Index dimension, double first, double others) {
  std::vector<double> scales(dimension, others);
  scales[0] = first;
  return scales;
}

}  // namespace infogeo
