#pragma once

// Every built-in objective as data. A point x becomes z = second(warp(first(x - origin))), or stays as it is
// if there is no matrix. A formula then sums terms of z's coordinates, and turns the sums into the value.

#include <vector>

#include "kernels/core/view.hpp"

namespace infogeo {

/// Each names a struct of formulas_inl.hpp.
enum class Formula {
  squares,
  rosenbrock,
  rastrigin,
  ackley,
  griewank,
  oscillating_squares,
  skewed_rastrigin,
  bueche_rastrigin,
  slope,
  attractive_sector,
  step_ellipsoid,
  sharp_ridge,
  different_powers,
  weierstrass,
  schaffer,
  griewank_rosenbrock,
  schwefel,
  gallagher,
  katsuura,
  lunacek
};

/// What happens to each coordinate between the two matrices.
enum class Warp { none, oscillate, skew, oscillate_and_skew, step, square_second_half };

/// Column-major.
struct LinearMap {
  Index outputs = 0;
  Index inputs = 0;
  std::vector<double> cells;

  LinearMap() = default;
  LinearMap(Index rows, Index columns) : outputs(rows), inputs(columns), cells(rows * columns) {}

  double& operator()(Index output, Index input) { return cells[input * outputs + output]; }
  double operator()(Index output, Index input) const { return cells[input * outputs + output]; }
};

/// An empty table or matrix is left out of the computation.
struct TestRecipe {
  Formula formula = Formula::squares;
  Index dimension = 0;
  double optimum = 0;

  std::vector<double> origin;
  LinearMap first;
  Warp warp = Warp::none;
  LinearMap second;

  /// Most formulas take scale * (z - shift).
  std::vector<double> shift;
  std::vector<double> scale;
  /// The few formulas that use these say what they hold.
  std::vector<double> extra;
  double constants[2] = {};
};

/// From 1 to `last`, in equal ratios.
std::vector<double> geometric_scales(Index dimension, double last);
/// `first`, and then `others` in every other place.
std::vector<double> first_and_others(Index dimension, double first, double others);

}  // namespace infogeo
