#include "kernels/distributions.hpp"

#include <gmock/gmock.h>

#include <random>

#include "kernels/core/buffer.hpp"
#include "kernels/matrices.hpp"
#include "tests/kernels/backend.hpp"

namespace infogeo::test {
namespace {

/// Values in (0, 1), of which some are 0.
template <class Real>
std::vector<Real> sparse_uniforms(Index count, unsigned seed) {
  std::mt19937 random(seed);
  std::vector<Real> values(count);
  for (Real& value : values) value = random() % 7 == 0 ? 0 : static_cast<Real>(random() % 9999 + 1) / 10000;
  return values;
}

template <class Real>
long double plain_pair_sum(const Real* a, const Real* b, const PairSum<Real>& sum) {
  long double total = 0;
  for (Index j = 0; j < sum.width; ++j) {
    const long double x = a[j];
    const long double y = b[j];
    if (sum.term == PairTerm::squared_gap) total += (x - y) * (x - y);
    if (sum.term == PairTerm::absolute_gap) total += std::abs(x - y);
    if (sum.term == PairTerm::weighted_by_first) total += a[sum.width + j] * (x - y);
    if (sum.term == PairTerm::weighted_by_second) total += b[sum.width + j] * (y - x);
    if (sum.term == PairTerm::jensen_shannon)
      total += (x > 0 ? x * std::log(2 * x / (x + y)) : 0) + (y > 0 ? y * std::log(2 * y / (x + y)) : 0);
  }
  total = std::max(total * sum.scale, 0.0L);
  if (sum.finish == PairFinish::root) return std::sqrt(total);
  if (sum.finish == PairFinish::arc) return 4 * std::asin(std::sqrt(total) / 2);
  if (sum.finish == PairFinish::none) return total;
  return std::sqrt(8.0L) * std::asinh(std::sqrt(total * a[sum.width] * b[sum.width]));
}

class DistributionKernelTest : public Backend {
 protected:
  template <class Real>
  std::vector<Real> pair_sums(const std::vector<Real>& a, const std::vector<Real>& b,
                              const PairSum<Real>& sum, bool all_with_all) {
    const Index stride = 2 * sum.width;
    const Index rows = std::ssize(a) / stride;
    const Index columns = all_with_all ? std::ssize(b) / stride : 0;
    const Buffer<Real> first(device(), a);
    const Buffer<Real> second(device(), b);
    const Buffer<Real> out(device(), all_with_all ? rows * columns : rows);
    device().template matrices<Real>().distributions().sum_pairs(
        {{first.view().data, stride}, {second.view().data, stride}, out.view().size(), columns}, sum,
        out.view().data);
    return out.to_host();
  }

  template <class Real>
  void expect_plain_sums(Index rows, Index columns, Index width, double tolerance) {
    const std::vector<Real> a = sparse_uniforms<Real>(rows * 2 * width, 1);
    const std::vector<Real> b = sparse_uniforms<Real>(std::max(rows, columns) * 2 * width, 2);
    const Real scale = Real(1) / static_cast<Real>(width);
    using enum PairTerm;
    for (const auto& [term, finish] : {std::pair(squared_gap, PairFinish::arc),
                                       {squared_gap, PairFinish::half_plane},
                                       {squared_gap, PairFinish::root},
                                       {absolute_gap, PairFinish::none},
                                       {weighted_by_first, PairFinish::none},
                                       {weighted_by_second, PairFinish::none},
                                       {jensen_shannon, PairFinish::none}}) {
      const PairSum<Real> sum{width, term, finish, scale};
      const std::vector<Real> all = pair_sums(a, {b.begin(), b.begin() + columns * 2 * width}, sum, true);
      const std::vector<Real> by_rows = pair_sums(a, b, sum, false);
      long double worst = 0;
      const auto check = [&](Real found, Index i, Index j) {
        const long double error = std::abs(found - plain_pair_sum(&a[i * 2 * width], &b[j * 2 * width], sum));
        worst = std::isnan(error) ? INFINITY : std::max(worst, error);
      };
      for (Index i = 0; i < rows; ++i) {
        check(by_rows[i], i, i);
        for (Index j = 0; j < columns; ++j) check(all[i * columns + j], i, j);
      }
      EXPECT_LT(worst, tolerance) << "term " << static_cast<int>(term) << ", width " << width;
    }
  }

  /// From N(0, I) to Gaussians of these log variances and means: the distances, and then the charts.
  std::pair<std::vector<double>, std::vector<double>> lifted(int d, const std::vector<double>& logarithms,
                                                             const std::vector<double>& means) {
    const GaussianParts parts{d};
    const Index count = std::ssize(means) / d;
    std::vector<double> points((count + 1) * parts.size());
    for (int i = 0; i < d; ++i) points[parts.factored(Factored::whitener) + i * d + i] = 1;
    for (Index k = 0; k < count; ++k)
      std::copy_n(&means[k * d], d, &points[(k + 1) * parts.size() + parts.mean()]);
    const Buffer<double> prepared(device(), points);
    const Buffer<double> values(device(), logarithms);
    const Buffer<double> distances(device(), count);
    const Buffer<double> charts(device(), count * d * (d + 1));
    const Buffer<double> residuals(device(), std::vector<double>(count));
    const Rows<const double> origin{prepared.view().data, 0};
    device().matrices<double>().distributions().lift(
        {{origin, {origin.data + parts.size(), parts.size()}, count},
         parts,
         origin.field(parts.factored(Factored::whitener)),
         {values.view().data, d},
         distances.view().data,
         {charts.view().data, Index{d} * (d + 1)},
         residuals.view().data});
    EXPECT_THAT(residuals.to_host(), testing::Each(testing::Lt(1e-9)));
    return {distances.to_host(), charts.to_host()};
  }
};

TEST_P(DistributionKernelTest, PairSumsAreThePlainLoopsOnBothSidesOfEachTile) {
  for (const auto [rows, columns, width] :
       {std::array<Index, 3>{1, 1, 1}, {5, 65, 16}, {65, 3, 17}, {3, 33, 97}, {259, 2, 2}}) {
    expect_plain_sums<double>(rows, columns, width, 1e-14);
    expect_plain_sums<float>(rows, columns, width, 3e-6);
  }
}

TEST_P(DistributionKernelTest, APairsBitsDoNotDependOnWhereItLies) {
  const PairSum<float> sum{101, PairTerm::squared_gap, PairFinish::arc, 0.01F};
  const std::vector<float> points = sparse_uniforms<float>(70 * 202, 3);
  const std::vector<float> all = pair_sums(points, points, sum, true);
  EXPECT_EQ(all[69 * 70 + 69], 0);
  EXPECT_EQ(pair_sums<float>({&points[67 * 202], &points[68 * 202]}, {&points[35 * 202], &points[36 * 202]},
                             sum, true)[0],
            all[67 * 70 + 35]);
}

TEST_P(DistributionKernelTest, AZeroWeightHidesAnInfiniteLogarithm) {
  const double half = std::log(0.5);
  const std::vector<double> rows = {0, -HUGE_VAL, 1, 0, half, half, 0.5, 0.5};
  EXPECT_THAT(pair_sums(rows, rows, {2, PairTerm::weighted_by_first}, true),
              testing::ElementsAre(0, -half, HUGE_VAL, 0));
  EXPECT_THAT(pair_sums(rows, rows, {2, PairTerm::weighted_by_second}, true),
              testing::ElementsAre(0, HUGE_VAL, -half, 0));
}

TEST_P(DistributionKernelTest, SparseGapsAreOneLessTheProducts) {
  constexpr Index queries = SparseGaps::panel + 3;
  constexpr Index rows = 4;
  std::vector<double> table = sparse_uniforms<double>(2 * rows * SparseGaps::panel, 4);
  for (const Index panel : {0, 1})
    std::fill_n(&table[panel * rows * SparseGaps::panel], SparseGaps::panel, 0);
  const Buffer<double> there(device(), table);
  const Buffer<std::int32_t> row_of(device(), std::vector<std::int32_t>{3, 0, 1, 2});
  const Buffer<Index> offsets(device(), std::vector<Index>{0, 3, 3});
  const Buffer<std::int32_t> words(device(), std::vector<std::int32_t>{0, 1, 3});
  const Buffer<double> values(device(), std::vector<double>{0.5, 9, 0.75});
  const Buffer<double> out(device(), queries * 2);
  device().matrices<double>().distributions().sparse_gaps(2, {there.view().data,
                                                              rows,
                                                              row_of.view().data,
                                                              queries,
                                                              offsets.view().data,
                                                              words.view().data,
                                                              values.view().data,
                                                              {out.view().data, 2}});
  const std::vector<double> found = out.to_host();
  for (Index q = 0; q < queries; ++q) {
    const auto entry = [&](Index row) { return table[(q / 32 * rows + row) * 32 + q % 32]; };
    EXPECT_NEAR(found[2 * q], std::max(1 - 0.5 * entry(3) - 0.75 * entry(2), 0.0), 1e-15);
    EXPECT_EQ(found[2 * q + 1], 1);
  }
}

// With equal variances in all directions, a geodesic is the half plane's along the mean and a line across it.
TEST_P(DistributionKernelTest, LiftsHaveTheClosedFormOfRoundGaussians) {
  for (const int d : {1, 2, 5}) {
    constexpr Index count = 70;
    std::vector<double> means = sparse_uniforms<double>(count * d, 5);
    std::vector<double> logarithms;
    for (Index k = 0; k < count; ++k)
      logarithms.insert(logarithms.end(), d, static_cast<double>(k - 35) / 10);
    for (double& mean : means) mean *= 6;
    const auto [distances, charts] = lifted(d, logarithms, means);
    for (Index k = 0; k < count; ++k) {
      const double l = logarithms[k * d];
      const double sigma = std::exp(l / 2);
      const double shift = std::inner_product(&means[k * d], &means[k * d] + d, &means[k * d], 0.0);
      const double along =
          std::sqrt(8) * std::asinh(std::sqrt((shift / 2 + (1 - sigma) * (1 - sigma)) / (4 * sigma)));
      const double* chart = &charts[k * d * (d + 1)];
      EXPECT_NEAR(distances[k], std::sqrt(along * along + (d - 1) * l * l / 2), 1e-12);
      EXPECT_NEAR(distances[k], std::sqrt(std::inner_product(chart, chart + d * (d + 1), chart, 0.0)), 1e-11);
    }
  }
}

// N((1, 2), [2 0.5; 0.5 1]) in its covariance's eigenvectors. Without the search along the fibre it
// is 2.0111.
TEST_P(DistributionKernelTest, ALiftSearchesAlongTheFibre) {
  const double c = std::cos(std::numbers::pi / 8);
  const double s = std::sin(std::numbers::pi / 8);
  const std::vector<double> logarithms = {std::log(1.5 + std::sqrt(0.5)), std::log(1.5 - std::sqrt(0.5))};
  EXPECT_NEAR(lifted(2, logarithms, {c + 2 * s, 2 * c - s}).first[0], 2.007474656899, 1e-12);
  EXPECT_TRUE(std::isnan(lifted(2, logarithms, {1e30, 3e30}).first[0]));
}

INSTANTIATE_TEST_SUITE_P(On, DistributionKernelTest, testing::ValuesIn(Backend::all()), Backend::name);

}  // namespace
}  // namespace infogeo::test
