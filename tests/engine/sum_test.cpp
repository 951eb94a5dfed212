#include <gtest/gtest.h>

#include <cmath>
#include <limits>

#include "engine/runtime/reproducible_sum.hpp"
#include "kernels/core/random.hpp"
#include "tests/reference/spd.hpp"

namespace infogeo::test {
namespace {

double reproducible_sum(const std::vector<double>& terms) {
  ReproducibleSums sums(1);
  for (const double term : terms) sums.add(0, term);
  return sums.totals(Ranks())[0];
}

TEST(ReproducibleSums, AnyOrderGivesTheSameBitsAndTheyAreAccurate) {
  for (const int centre : {-1040, -200, 0, 900}) {
    Random random(0, RandomUse::planted_matrices, centre + 2000);
    std::vector<double> terms(500);
    reference::Wide exact = 0;
    for (double& term : terms) {
      term = std::ldexp(random.uniform() - 0.5, centre + static_cast<int>(200 * random.uniform()) - 100);
      exact += term;
    }
    const double first = reproducible_sum(terms);
    EXPECT_DOUBLE_EQ(first, static_cast<double>(exact));
    for (int order = 0; order < 5; ++order) {
      shuffle(terms, Random(order, RandomUse::folds, 0));
      EXPECT_EQ(reproducible_sum(terms), first);
    }
  }
}

TEST(ReproducibleSums, CancellationAndTheEndsOfTheRangeAreExact) {
  using Limits = std::numeric_limits<double>;
  EXPECT_EQ(reproducible_sum({}), 0);
  EXPECT_EQ(reproducible_sum({1e20, 3, -1e20}), 3);
  EXPECT_EQ(reproducible_sum({Limits::denorm_min(), Limits::denorm_min()}), 2 * Limits::denorm_min());
  EXPECT_EQ(reproducible_sum({Limits::max(), Limits::max(), -Limits::max()}), Limits::max());
  EXPECT_TRUE(std::isnan(reproducible_sum({1, Limits::infinity(), 2})));
}

}  // namespace
}  // namespace infogeo::test
