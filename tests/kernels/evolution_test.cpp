#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>

#include "kernels/core/buffer.hpp"
#include "kernels/evolution.hpp"
#include "kernels/matrices/planted.hpp"
#include "tests/kernels/backend.hpp"

namespace infogeo::test {
namespace {

using testing::ElementsAre;

class EvolutionKernelTest : public Backend {
 protected:
  const Random stream{7, RandomUse::search_noise, 0, 3};

  std::vector<double> drawn(Device& on, Index first, Index rows, Index width) const {
    const Buffer<double> noise(on, rows * width);
    on.evolution().draw(stream, first, noise.matrix(width));
    return noise.to_host();
  }
};

TEST_P(EvolutionKernelTest, NoiseIsBoxAndMullersOfEachRowsOwnStream) {
  for (const Index width : {1, 6, 259}) {
    const std::vector<double> all = drawn(*open(2), 5, 40, width);
    EXPECT_EQ(drawn(device(), 42, 3, width), std::vector(all.end() - 3 * width, all.end()));
    for (Index row = 0; row < 40; ++row) {
      Random random(7, RandomUse::search_noise, 5 + row, 3);
      for (Index j = 0; j < width; j += 2) {
        const double radius = std::sqrt(-2 * std::log(random.uniform()));
        const double angle = 2 * M_PI * random.uniform();
        ASSERT_NEAR(all[row * width + j], radius * std::cos(angle), 2e-5);
        ASSERT_TRUE(j + 1 == width || std::abs(all[row * width + j + 1] - radius * std::sin(angle)) < 2e-5);
      }
    }
  }
}

TEST_P(EvolutionKernelTest, StretchedNoiseHasStudentsQuartiles) {
  constexpr Index count = 6000;
  for (const auto& [freedom, quartile] : {std::pair(1.0, 1.0), {2.0, std::sqrt(2.0 / 3)}, {10.0, 0.6998}}) {
    const Buffer<double> noise(device(), drawn(device(), 0, count, 1));
    device().evolution().for_each_cell(
        count, StretchTails{{7, RandomUse::search_tails, 0}, 0, freedom, noise.matrix(1)});
    const auto inside =
        std::ranges::count_if(noise.to_host(), [edge = quartile](double x) { return std::abs(x) < edge; });
    EXPECT_NEAR(inside, count / 2.0, 3.5 * std::sqrt(count / 4.0)) << freedom;
  }
}

TEST_P(EvolutionKernelTest, ScaledProductsMatchLoops) {
  for (const auto& [rows, width, depth] :
       {std::array{1, 3, 2}, {64, 65, 17}, {258, 5, 16}, {2, 257, 33}, {203, 235, 3}, {9, 201, 205}}) {
    const std::vector<double> values = planted_matrices<double>(4, 2600);
    const Buffer<double> in(device(), values);
    for (const int form : {0, 1, 2, 3}) {
      const bool flip_a = form % 2 == 1;
      const bool flip_b = form >= 2;
      const double beta = form % 2 == 0 ? 0 : 0.5;
      const Buffer<double> out(device(), std::vector<double>(2 * rows * width, beta == 0 ? NAN : 4));
      device().dense<double>().gemm_batched(2,
                                            {{in.view().data, 11},
                                             flip_a,
                                             {in.view().data + 5, 0},
                                             flip_b,
                                             {out.view().data, rows * width},
                                             rows,
                                             width,
                                             depth},
                                            GemmRounding::by_tile, -3, beta);
      const std::vector<double> found = out.to_host();
      for (int cell = 0; cell < 2 * rows * width; ++cell) {
        const int i = cell / width % rows;
        const int j = cell % width;
        double sum = 0;
        for (int k = 0; k < depth; ++k)
          sum += values[cell / (rows * width) * 11 + (flip_a ? k * rows + i : i * depth + k)] *
                 values[5 + (flip_b ? j * depth + k : k * width + j)];
        ASSERT_NEAR(found[cell], 4 * beta - 3 * sum, 1e-10) << rows << " x " << width << ", form " << form;
      }
    }
  }
}

TEST_P(EvolutionKernelTest, FailuresRankLastAndTiesShareTheirUtility) {
  const Buffer<double> values(device(), std::vector<double>{0.0, NAN, 5, -0.0, -INFINITY, 5});
  const Buffer<std::int64_t> bits(device(), 6);
  const Buffer<double> sorted(device(), 6);
  const Buffer<std::int32_t> order(device(), 6);
  const Buffer<Ranking> ranking(device(), 1);
  const Buffer<double> sums(device(), std::vector<double>{0, 32, 48, 56, 60, 62, 63, 0, 1, 2, 3, 4, 5, 6});
  const Buffer<double> weights(device(), WeighSamples::rows * 7);
  const auto* keys = reinterpret_cast<const double*>(bits.view().data);
  EvolutionKernels& kernels = device().evolution();
  kernels.for_each_cell(6, PackBits{values.view().data, {0, 6}, -1, bits.view().data});
  kernels.sort({keys, {6}}, sorted.view().data, order.view().data);
  kernels.for_each_cell(1, Summarise{sorted.view(), order.view().data, ranking.view().data});
  kernels.for_each_cell(7,
                        WeighSamples{keys, sorted.view(), sums.matrix(7), 0, 2, 0, false, weights.matrix(7)});
  EXPECT_THAT(order.to_host(), ElementsAre(2, 5, 0, 3, 1, 4));
  EXPECT_EQ(ranking.to_host()[0].best, -5);
  EXPECT_EQ(ranking.to_host()[0].failures, 2);
  std::vector<double> found = weights.to_host();
  found.resize(7);
  EXPECT_THAT(found, ElementsAre(6, 1.5, 24, 6, 1.5, 24, 0));
}

TEST_P(EvolutionKernelTest, ALargeSortIsStable) {
  std::vector<double> keys = drawn(device(), 0, 1, 20000);
  for (double& key : keys) key = std::round(100 * key) + 0.5;
  std::vector<std::int32_t> expected(keys.size());
  std::iota(expected.begin(), expected.end(), 0);
  std::ranges::sort(expected, {}, [&](std::int32_t k) { return std::pair(keys[k], k); });
  const Buffer<double> in(device(), keys);
  const Buffer<double> sorted(device(), 20000);
  const Buffer<std::int32_t> order(device(), 20000);
  device().evolution().sort(in.view(), sorted.view().data, order.view().data);
  EXPECT_TRUE(order.to_host() == expected);
}

TEST_P(EvolutionKernelTest, TheBoxIsTheIdentityInsideAndMirroredBeyond) {
  const std::vector<double> offsets = {0.3, -1.5, -1, 2.5, 4.7, 8.3, -4.3, 1e300};
  const Buffer<double> in(device(), offsets);
  const Buffer<double> mean(device(), std::vector<double>{0});
  const Buffer<ParameterMap> map(device(), std::vector<ParameterMap>{{-1, 2, 0.5, -1, 2, false}});
  const Buffer<double> out(device(), 8);
  device().evolution().for_each_cell(
      8, PlaceCandidates{in.view().data, mean.view().data, 1, nullptr, map.view().data, 1, out.view().data});
  const auto near = [](double x) { return testing::DoubleNear(x, 1e-14); };
  EXPECT_THAT(out.to_host(), ElementsAre(0.3, -1, -0.875, 2, near(0.3), near(0.3), near(1.3),
                                         testing::DoubleNear(0.5, 1.5)));
  EXPECT_DOUBLE_EQ(map.to_host()[0].coordinate(-0.875), -1);
}

TEST_P(EvolutionKernelTest, ThePiecesOfAnUpdateHaveTheirValuesByHand) {
  const auto given = [&](const std::vector<double>& values) { return Buffer<double>(device(), values); };
  const Buffer<double> matrix = given({1, 2, 3, 4});
  const Buffer<double> vector = given({0.5, -1});
  const double* x = matrix.view().data;
  const double* v = vector.view().data;
  const Buffer<double> out = given({0, 0, 0, 0});
  double* to = out.view().data;
  const auto after = [&](Index items, const EvolutionOperation& operation) {
    device().evolution().for_each_cell(items, operation);
    return out.to_host();
  };
  EXPECT_THAT(after(2, WeighRows{x, 2, {v, {1}}, 4, 10, nullptr, to}), ElementsAre(2, 4, 30, 40));
  EXPECT_THAT(after(2, WeighRows{x, 1, {v, {2}}, 2, 0, v, to}), ElementsAre(1, 0.5, -4, -1));
  EXPECT_THAT(after(2, AddOuterProduct{2, x, 4, v, 2, to}), ElementsAre(3, 2, 4, 12));
  EXPECT_THAT(after(2, Traces{x, 2, to}), ElementsAre(1, 4, 7, 22));
  EXPECT_THAT(after(2, Cubic{1000, 100, 10, 1, x, x, x, 2, to}), ElementsAre(1111, 222, 333, 1444));
  EXPECT_THAT(after(1, SeparableGradient{x, v, 2, 2, to}), ElementsAre(-2.5, -3, -8.5, -14));
  EXPECT_THAT(after(1, SeparableStep{x, 2, 0.5, 0.2, to, to + 2}),
              ElementsAre(-6.75, -17, testing::DoubleEq(-8.5 * std::exp(0.3)),
                          testing::DoubleEq(-14 * std::exp(0.4))));

  const Buffer<std::int64_t> terms(device(), 2);
  after(1, SumBlocks{matrix.matrix(2), 1.5, terms.view().data});
  EXPECT_THAT(terms.to_host(), ElementsAre(1 + 4, 3 + 6));
  EXPECT_THAT(after(1, FromFixedPoint{terms.view(), 2, to}), ElementsAre(2.5, 4.5, testing::_, testing::_));
}

INSTANTIATE_TEST_SUITE_P(On, EvolutionKernelTest, testing::ValuesIn(Backend::all()), Backend::name);

}  // namespace
}  // namespace infogeo::test
