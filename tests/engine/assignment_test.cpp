#include "engine/topics/compare.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <set>

namespace infogeo::test {
namespace {

double total_gain(View<const double, 2> gains, const std::vector<Index>& columns) {
  double sum = 0;
  for (Index row = 0; row < gains.extents[0]; ++row) sum += gains[row][columns[row]];
  return sum;
}

TEST(Assignment, IsAsGoodAsTheBestPermutation) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 400; ++trial) {
    const Index columns = 1 + trial % 7;
    const Index rows = random() % (columns + 1);
    const unsigned levels = trial % 2 == 0 ? 3 : 1000;  // few levels make many ties
    std::vector<double> values(rows * columns);
    for (double& value : values) value = static_cast<double>(random() % levels) / levels - 0.3;
    const View<const double, 2> gains{values.data(), {rows, columns}};

    std::vector<Index> order(columns);
    std::iota(order.begin(), order.end(), 0);
    double best = total_gain(gains, order);
    while (std::ranges::next_permutation(order).found) best = std::max(best, total_gain(gains, order));

    const std::vector<Index> found = topics::best_assignment(gains);
    ASSERT_EQ(std::ssize(std::set(found.begin(), found.end())), rows) << "trial " << trial;
    ASSERT_NEAR(total_gain(gains, found), best, 1e-12) << "trial " << trial;
  }
}

TEST(Assignment, SolvesAThousandRowsThatAllWantOneColumn) {
  // Products of two rising sequences sum to the most when paired in order: the rearrangement inequality.
  constexpr Index count = 1000;
  std::vector<double> values;
  for (Index row = 1; row <= count; ++row) {
    for (Index column = 1; column <= count; ++column) values.push_back(static_cast<double>(row * column));
  }
  std::vector<Index> in_order(count);
  std::iota(in_order.begin(), in_order.end(), 0);
  EXPECT_EQ(topics::best_assignment({values.data(), {count, count}}), in_order);
}

}  // namespace
}  // namespace infogeo::test
