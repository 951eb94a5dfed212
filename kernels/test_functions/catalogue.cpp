// The names of the built-in objectives, their limits, and the classic ones' recipes.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <charconv>
#include <cmath>
#include <functional>
#include <numbers>

#include "kernels/core/error.hpp"
#include "kernels/test_functions.hpp"
#include "kernels/test_functions/bbob.hpp"

namespace infogeo {
namespace {

constexpr Index most_unrotated = 100'000'000;
constexpr Index most_with_cosine_matrix = 4096;    // 128 MiB
constexpr Index most_with_random_rotation = 1024;  // Gram-Schmidt takes seconds

struct CatalogueEntry {
  std::string name;
  std::function<TestRecipe(Index)> recipe;
  CustomaryStart start{3, 2};
  Index least_dimension = 1;
  Index most_dimension = most_unrotated;
};

TestRecipe scaled_squares(std::vector<double> scale) {
  return {.formula = Formula::squares, .scale = std::move(scale)};
}

/// The rotation is the orthonormal DCT-II, which any language can rebuild.
TestRecipe rotated_ellipsoid(Index d) {
  TestRecipe made = scaled_squares(geometric_scales(d, 1e3));
  made.first = LinearMap(d, d);
  std::vector<double> cosines(4 * d);
  for (Index k = 0; k < 4 * d; ++k)
    cosines[k] = std::sqrt(2.0 / d) * std::cos(std::numbers::pi * k / (2 * d));
  for (Index j = 0; j < d; ++j) {
    made.first(0, j) = std::sqrt(1.0 / d);
    for (Index i = 1; i < d; ++i) made.first(i, j) = cosines[i * (2 * j + 1) % (4 * d)];
  }
  return made;
}

TestRecipe griewank(Index d) {
  TestRecipe made{.formula = Formula::griewank, .scale = std::vector<double>(d)};
  for (Index i = 0; i < d; ++i) made.scale[i] = 0.5 * std::numbers::inv_pi / std::sqrt(i + 1);
  return made;
}

template <Formula formula>
TestRecipe without_tables(Index /*dimension*/) {
  return {.formula = formula};
}

std::vector<CatalogueEntry> classic_functions() {
  return {{"sphere", without_tables<Formula::squares>},
          {"ellipsoid", [](Index d) { return scaled_squares(geometric_scales(d, 1e3)); }},
          {"rotated-ellipsoid", rotated_ellipsoid, {3, 2}, 1, most_with_cosine_matrix},
          {"rosenbrock", without_tables<Formula::rosenbrock>, {0, 0.5}, 2},
          {"rastrigin", without_tables<Formula::rastrigin>},
          {"ackley", without_tables<Formula::ackley>},
          {"griewank", griewank, {300, 200}},
          {"cigar", [](Index d) { return scaled_squares(first_and_others(d, 1, 1e3)); }},
          {"discus", [](Index d) { return scaled_squares(first_and_others(d, 1e3, 1)); }}};
}

/// Removes ":NUMBER" from the start of `text`. Zero if it is not there.
int take_bbob_number(std::string_view& text) {
  if (!text.starts_with(':')) return 0;
  int number = 0;
  text.remove_prefix(std::from_chars(text.data() + 1, text.data() + text.size(), number).ptr - text.data());
  return number;
}

CatalogueEntry bbob_function(const std::string& name) {
  std::string_view rest = std::string_view(name).substr(4);
  const int function = take_bbob_number(rest);
  const int instance = take_bbob_number(rest);
  if (!rest.empty() || function < 1 || function > bbob::functions || instance < 1 ||
      instance > bbob::instances) {
    throw InputError(
        fmt::format("'{}' names no BBOB function\nWrite bbob:FUNCTION:INSTANCE, with a function from 1 to {} "
                    "and an instance from 1 to {}.",
                    name, bbob::functions, bbob::instances));
  }
  return {name,
          [=](Index d) { return bbob::recipe(function, instance, d); },
          {0, 2},
          2,
          bbob::is_rotated(function) ? most_with_random_rotation : most_unrotated};
}

CatalogueEntry find_test_function(const std::string& name) {
  if (name.starts_with("bbob")) return bbob_function(name);
  for (const CatalogueEntry& entry : classic_functions())
    if (entry.name == name) return entry;
  throw InputError(fmt::format("there is no built-in function '{}'\nChoose {} or bbob:FUNCTION:INSTANCE.",
                               name, fmt::join(classic_function_names(), ", ")));
}

}  // namespace

TestProblem open_test_problem(const std::string& name, Index dimension, Device& device) {
  const CatalogueEntry entry = find_test_function(name);
  if (dimension < entry.least_dimension || dimension > entry.most_dimension) {
    throw InputError(fmt::format("the function '{}' has no dimension {}\nChoose one from {} to {}.", name,
                                 dimension, entry.least_dimension, entry.most_dimension));
  }
  TestRecipe recipe = entry.recipe(dimension);
  recipe.dimension = dimension;
  return {device.open_test_function(recipe), recipe.optimum};
}

CustomaryStart customary_start(const std::string& name) { return find_test_function(name).start; }

std::vector<std::string> classic_function_names() {
  std::vector<std::string> names;
  for (const CatalogueEntry& entry : classic_functions()) names.push_back(entry.name);
  return names;
}

}  // namespace infogeo
