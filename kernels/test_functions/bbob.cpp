#include "kernels/test_functions/bbob.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/test_functions/bbob_random.hpp"

namespace infogeo::bbob {
namespace {

using Table = std::vector<double>;

Table times(Table table, double factor) {
  for (double& entry : table) entry *= factor;
  return table;
}

/// -1 where a number is below the threshold, and 1 elsewhere.
Table signs(Table numbers, double threshold = 0) {
  for (double& number : numbers) number = number < threshold ? -1 : 1;
  return numbers;
}

std::vector<Index> rising_order(const Table& numbers) {
  std::vector<Index> order(numbers.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](Index i) { return numbers[i]; });
  return order;
}

/// The letters R and Q are the paper's.
class Instance {
 public:
  Instance(int function, int instance, Index dimension)
      : function_(function), d_(dimension), seed_(seeding_function(function) + Index{10'000} * instance) {}

  double optimal_value() const {
    const double hundredths = std::floor(1e4 * normals(1, seed_)[0] / normals(1, seed_ + 1)[0] + 0.5);
    return std::clamp(hundredths / 100, -1000.0, 1000.0);
  }

  TestRecipe recipe() const {
    switch (function_) {
      case 1:
        return {.formula = Formula::squares, .shift = optimum()};
      case 2:
        return {.formula = Formula::oscillating_squares, .shift = optimum(), .scale = conditioning(1e6)};
      case 3:
        return {.formula = Formula::skewed_rastrigin, .shift = optimum(), .scale = conditioning(10)};
      case 4:
        return bueche_rastrigin();
      case 5:
        return linear_slope();
      case 6:
        return rotated(Formula::attractive_sector, r_conditioned_q(10), signs(optimum()));
      case 7:
        return step_ellipsoid();
      case 8:
        return rosenbrock();
      case 9:
        return rotated_rosenbrock(Formula::rosenbrock);
      case 10:
        return rotated(Formula::oscillating_squares, r(), conditioning(1e6));
      case 11:
        return rotated(Formula::oscillating_squares, r(), first_and_others(d_, 1e3, 1));
      case 12:
        return warped(Formula::squares, Warp::skew, r(), first_and_others(d_, 1, 1e3));
      case 13:
        return rotated(Formula::sharp_ridge, r_conditioned_q(10));
      case 14:
        return rotated(Formula::different_powers, r());
      case 15:
        return warped(Formula::rastrigin, Warp::oscillate_and_skew, r_conditioned_q(10));
      case 16:
        return warped(Formula::weierstrass, Warp::oscillate, r_conditioned_q(0.01));
      case 17:
        return warped(Formula::schaffer, Warp::skew, conditioned_q(10));
      case 18:
        return warped(Formula::schaffer, Warp::skew, conditioned_q(1000));
      case 19:
        return rotated_rosenbrock(Formula::griewank_rosenbrock);
      case 20:
        return schwefel();
      case 21:
        return gallagher(101, 5, std::sqrt(1000.0));
      case 22:
        return gallagher(21, 4.9, 1000);
      case 23:
        return katsuura();
      default:
        return lunacek();
    }
  }

 private:
  static constexpr Index second_seed = 1'000'000;

  /// Two functions are variants of the one before, and share its random numbers.
  static int seeding_function(int function) {
    return function == 4 || function == 18 ? function - 1 : function;
  }

  Table optimum() const { return random_optimum(d_, function_ == 12 ? seed_ + second_seed : seed_); }
  Table conditioning(double condition) const { return geometric_scales(d_, std::sqrt(condition)); }
  double rosenbrock_scale() const { return std::max(1.0, std::sqrt(d_) / 8); }
  LinearMap r() const { return random_rotation(d_, seed_ + second_seed); }
  LinearMap q() const { return random_rotation(d_, seed_); }

  LinearMap conditioned_q(double condition) const {
    LinearMap map = q();
    const Table scales = conditioning(condition);
    for (Index j = 0; j < d_; ++j)
      for (Index i = 0; i < d_; ++i) map(i, j) *= scales[i];
    return map;
  }

  LinearMap r_conditioned_q(double condition) const {
    const LinearMap left = r();
    const LinearMap right = conditioned_q(condition);
    LinearMap product(d_, d_);
    for (Index j = 0; j < d_; ++j)
      for (Index k = 0; k < d_; ++k)
        for (Index i = 0; i < d_; ++i) product(i, j) += left(i, k) * right(k, j);
    return product;
  }

  TestRecipe rotated(Formula formula, LinearMap map, Table scale = {}) const {
    return {.formula = formula, .origin = optimum(), .first = std::move(map), .scale = std::move(scale)};
  }

  TestRecipe warped(Formula formula, Warp warp, LinearMap second, Table scale = {}) const {
    TestRecipe made = rotated(formula, r(), std::move(scale));
    made.warp = warp;
    made.second = std::move(second);
    return made;
  }

  TestRecipe bueche_rastrigin() const {
    TestRecipe made{.formula = Formula::bueche_rastrigin, .shift = optimum(), .scale = conditioning(10)};
    made.extra = made.scale;
    for (Index i = 0; i < d_; i += 2) {
      made.shift[i] = std::abs(made.shift[i]);
      made.extra[i] *= 10;
    }
    return made;
  }

  TestRecipe linear_slope() const {
    const Table sides = signs(optimum());
    TestRecipe made{.formula = Formula::slope, .shift = times(sides, 5), .scale = conditioning(100)};
    for (Index i = 0; i < d_; ++i) made.scale[i] *= -sides[i];
    return made;
  }

  TestRecipe step_ellipsoid() const {
    TestRecipe made = rotated(Formula::step_ellipsoid, conditioned_q(10), conditioning(100));
    made.warp = Warp::step;
    made.second = r();
    for (Index j = 0; j < d_; ++j) made.extra.push_back(made.first(0, j));
    return made;
  }

  TestRecipe rosenbrock() const {
    TestRecipe made{
        .formula = Formula::rosenbrock, .shift = optimum(), .scale = Table(d_, rosenbrock_scale())};
    for (double& shift : made.shift) shift = 0.75 * shift - 1 / rosenbrock_scale();
    return made;
  }

  TestRecipe rotated_rosenbrock(Formula formula) const {
    TestRecipe made{.formula = formula, .first = q(), .shift = Table(d_, -0.5)};
    made.first.cells = times(made.first.cells, rosenbrock_scale());
    return made;
  }

  TestRecipe schwefel() const {
    constexpr double peak = 4.2096874637;
    const Table sides = signs(uniforms(d_, seed_), 0.5);
    return {.formula = Formula::schwefel,
            .shift = times(sides, peak / 2),
            .scale = times(sides, 2),
            .extra = conditioning(10),
            .constants = {peak, 0}};
  }

  /// A peak's exponent is a quadratic in y = Q (x - origin), so all of them are one matrix times y and its
  /// squares. The origin is the highest peak, whose exponent therefore suffers no cancellation.
  TestRecipe gallagher(Index peaks, double reach, double highest_condition) const {
    Table places = uniforms(peaks * d_, seed_);
    for (double& place : places) place = reach * (2 * place - 1);
    for (Index i = 0; i < d_; ++i) places[i] *= 0.8;
    TestRecipe made{.formula = Formula::gallagher,
                    .origin = Table(places.begin(), places.begin() + d_),
                    .first = LinearMap(2 * d_, d_),
                    .warp = Warp::square_second_half,
                    .second = LinearMap(peaks, 2 * d_),
                    .shift = Table(peaks)};
    const LinearMap rotation = q();
    for (Index j = 0; j < d_; ++j)
      for (Index i = 0; i < 2 * d_; ++i) made.first(i, j) = rotation(i % d_, j);

    const std::vector<Index> peak_order = rising_order(uniforms(peaks - 1, seed_));
    for (Index p = 0; p < peaks; ++p) {
      const double condition = p == 0 ? highest_condition : std::pow(1000, peak_order[p - 1] / (peaks - 2.0));
      const double height = p == 0 ? 10 : 1.1 + 8 * (p - 1) / (peaks - 2.0);
      const std::vector<Index> axis_order = rising_order(uniforms(d_, seed_ + 1000 * p));
      made.shift[p] = std::log(height / 10);
      for (Index i = 0; i < d_; ++i) {
        double centre = 0;
        for (Index j = 0; j < d_; ++j) centre += rotation(i, j) * (places[p * d_ + j] - places[j]);
        const double curvature = std::pow(condition, axis_order[i] / (d_ - 1.0) - 0.5) / (2 * d_);
        made.second(p, i) = -2 * curvature * centre;
        made.second(p, d_ + i) = curvature;
        made.shift[p] -= curvature * centre * centre;
      }
    }
    return made;
  }

  TestRecipe katsuura() const {
    TestRecipe made = rotated(Formula::katsuura, r_conditioned_q(100));
    made.constants[0] = 10 / std::pow(d_, 1.2);
    return made;
  }

  TestRecipe lunacek() const {
    const Table sides = signs(normals(d_, seed_));
    const double steepness = 1 - 0.5 / (std::sqrt(d_ + 20) - 4.1);
    TestRecipe made{.formula = Formula::lunacek,
                    .origin = times(sides, 1.25),
                    .first = r_conditioned_q(100),
                    .extra = times(sides, 2),
                    .constants = {steepness, -std::sqrt(5.25 / steepness) - 2.5}};
    for (Index j = 0; j < d_; ++j)
      for (Index i = 0; i < d_; ++i) made.first(i, j) *= made.extra[j];
    return made;
  }

  int function_;
  Index d_;
  Index seed_;
};

}  // namespace

TestRecipe recipe(int function, int instance, Index dimension) {
  const Instance chosen(function, instance, dimension);
  TestRecipe made = chosen.recipe();
  made.dimension = dimension;
  made.optimum = chosen.optimal_value();
  return made;
}

}  // namespace infogeo::bbob
