#include "kernels/shapes.hpp"

#include <gmock/gmock.h>

#include <complex>
#include <random>

#include "kernels/core/buffer.hpp"
#include "kernels/distributions.hpp"
#include "kernels/matrices.hpp"
#include "tests/kernels/backend.hpp"

namespace infogeo::test {
namespace {

using Numbers = std::vector<double>;

/// Turns two rows of a matrix that is stored by columns of n.
void turn_rows(Numbers& matrix, int n, int first, int second, double angle) {
  for (Index column = 0; column < std::ssize(matrix); column += n) {
    const std::complex<double> turned =
        std::complex(matrix[column + first], matrix[column + second]) * std::polar(1.0, angle);
    matrix[column + first] = turned.real();
    matrix[column + second] = turned.imag();
  }
}

/// Pairs of frames with known angles, in a skewed basis.
struct TurnedFrames {
  TurnedFrames(int n, int k, int planes) {
    std::mt19937 random(n);
    std::uniform_real_distribution<double> uniform(0.2, 1);
    for (int pair = 0; pair < 70; ++pair) {
      Numbers x(Index{n} * k);
      for (int j = 0; j < k; ++j) x[j * n + j] = 1;
      Numbers y = x;
      double squares = 0;
      for (int j = 0; j < planes; ++j) {
        const double angle = (k == n ? 3.1 : 1.55) * uniform(random) * std::pow(0.1, pair % 5);
        turn_rows(y, n, j, n - 1 - j, angle);
        squares += angle * angle;
      }
      for (int j = 0; j < 3 * (n - 1); ++j) {
        const double angle = uniform(random);
        for (Numbers* frame : {&x, &y}) turn_rows(*frame, n, j % (n - 1), j % (n - 1) + 1, angle);
      }
      first.insert(first.end(), x.begin(), x.end());
      second.insert(second.end(), y.begin(), y.end());
      distances.push_back(std::sqrt(k == n ? 2 * squares : squares));
    }
  }

  Numbers first;
  Numbers second;
  Numbers distances;
};

Numbers unit_numbers(Numbers values) {
  const double norm = std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0));
  for (double& value : values) value /= norm;
  return values;
}

/// A closed plane curve as the kernel takes it, begun `shift` sides later and turned.
Numbers prepared_loop(int n, int shift, double angle, double bulge) {
  const auto corner = [&](int i) {
    const double t = 2 * std::numbers::pi * (i + shift) / n;
    return std::polar(1 + bulge * std::cos(2 * t) + 0.2 * std::sin(3 * t + 1), t + angle);
  };
  Numbers q(Index{2} * n);
  int farthest = 0;
  for (int i = 0; i < n; ++i) {
    const std::complex<double> side = corner(i + 1) - corner(i);
    q[i] = side.real() / std::sqrt(std::abs(side));
    q[n + i] = side.imag() / std::sqrt(std::abs(side));
    if (std::abs(corner(i)) > std::abs(corner(farthest))) farthest = i;
  }
  q = unit_numbers(q);
  q.insert(q.end(), {bulge, static_cast<double>(farthest)});
  return q;
}

class ShapeKernelTest : public Backend {
 protected:
  template <class Real>
  Buffer<Real> upload(const Numbers& values) {
    return {device(), std::vector<Real>(values.begin(), values.end())};
  }

  template <class Real>
  void expect_known_angles(int n, int k, double tolerance) {
    const TurnedFrames known(n, k, k == n ? n / 2 : std::min(k, n - k));
    const Buffer<Real> a = upload<Real>(known.first);
    const Buffer<Real> b = upload<Real>(known.second);
    const Index count = std::ssize(known.distances);
    const Buffer<Real> out(device(), count);
    const FramePairs<Real> frames{
        {{a.view().data, Index{n} * k}, {b.view().data, Index{n} * k}, count}, n, k, n};
    ShapeKernels<Real>& kernels = device().template matrices<Real>().shapes();
    k == n ? kernels.for_each_pair(RotationDistance<Real>{frames, out.view().data})
           : kernels.for_each_pair(SubspaceDistance<Real>{frames, out.view().data});
    EXPECT_THAT(out.to_host(), testing::Pointwise(testing::DoubleNear(tolerance), known.distances))
        << n << " x " << k;
  }

  /// The distance, and then the match.
  Numbers matched(const Numbers& first, const Numbers& second, int n, int dimensions, bool is_closed) {
    const WarpLists lists(n);
    const Buffer<WarpStep> steps(device(), lists.steps);
    const Buffer<WarpPiece> pieces(device(), lists.pieces);
    const Buffer<double> a(device(), first);
    const Buffer<double> b(device(), second);
    const Buffer<double> out(device(), n + 2 + dimensions * dimensions);
    ElasticPairs<double> work{{{a.view().data, 0}, {b.view().data, 0}, 1},
                              lists.grid,
                              dimensions,
                              is_closed,
                              1,
                              1,
                              out.view().data,
                              {out.view().data + 1, 0}};
    work.grid.steps = steps.view().data;
    work.grid.pieces = pieces.view().data;
    device().matrices<double>().shapes().match(work);
    return out.to_host();
  }
};

TEST_P(ShapeKernelTest, SubspacesAndRotationsHaveTheAnglesThatMadeThem) {
  for (const auto& [n, k] :
       {std::pair(2, 1), {7, 2}, {9, 3}, {5, 4}, {40, 9}, {2, 2}, {3, 3}, {4, 4}, {7, 7}}) {
    expect_known_angles<double>(n, k, 1e-12);
    expect_known_angles<float>(n, k, 5e-6);
  }
}

TEST_P(ShapeKernelTest, NearlyOppositeVectorsKeepTheirDigits) {
  const Buffer<double> a(device(), Numbers{1, 0});
  const Buffer<double> b(device(), Numbers{-1, 1e-10, 1, 1e-10, -0.6, 0.8});
  const Buffer<double> out(device(), 3);
  const Pairs<double> pairs{{a.view().data, 0}, {b.view().data, 2}, 3};
  device().matrices<double>().distributions().sum_pairs(pairs, {2, PairTerm::squared_gap, PairFinish::arc},
                                                        out.view().data);
  device().matrices<double>().shapes().finish_angles({pairs, 2, 1, out.view().data});
  EXPECT_THAT(out.to_host(), testing::Pointwise(testing::DoubleNear(1e-15),
                                                {std::numbers::pi - 1e-10, 1e-10, std::acos(-0.6)}));
}

TEST_P(ShapeKernelTest, PlaneOutlinesAreAsFarAsTheirBestComplexProduct) {
  constexpr Index n = 11;
  const Numbers x = prepared_loop(n, 0, 0, 0.3);
  const Numbers y = prepared_loop(n, 4, 1, 0.5);
  double best = 0;
  for (Index shift = 0; shift < n; ++shift) {
    std::complex<double> product;
    for (Index i = 0; i < n; ++i)
      product += std::complex(x[i], -x[n + i]) * std::complex(y[(i + shift) % n], y[n + (i + shift) % n]);
    best = std::max(best, std::abs(product));
  }
  const auto twice_over = [&](const Numbers& shape) {
    Numbers columns(4 * n);
    for (Index i = 0; i < 4 * n; ++i) columns[i] = shape[i / (2 * n) * n + i % n];
    return upload<double>(columns);
  };
  const Buffer<double> a = twice_over(x);
  const Buffer<double> b = twice_over(y);
  const Buffer<double> out(device(), 2);
  const Buffer<std::int32_t> shifts(device(), 1);
  const FramePairs<double> frames{{{a.view().data, 0}, {b.view().data, 0}, 1}, n, 2, 2 * n};
  ShapeKernels<double>& kernels = device().matrices<double>().shapes();
  for (int shift = 0; shift < n; ++shift)
    kernels.for_each_pair(TryShift<double>{frames, shift, out.view().data + 1, shifts.view().data});
  kernels.for_each_pair(ShapeDistance<double>{frames, shifts.view().data, out.view().data});
  EXPECT_NEAR(out.to_host()[0], std::acos(best), 1e-13);
}

TEST_P(ShapeKernelTest, AWarpIsFoundWhereSlopesChangeSign) {
  constexpr int n = 24;
  Numbers early(n);
  Numbers late(n);
  for (int i = 0; i < n; ++i) {
    early[i] = i < 8 ? std::numbers::sqrt2 : -1;
    late[i] = i < 16 ? 1 : -std::numbers::sqrt2;
  }
  const Numbers found = matched(unit_numbers(early), unit_numbers(late), n, 1, false);
  EXPECT_NEAR(found[0], 0, 1e-14);
  for (int i = 0; i <= n; ++i) EXPECT_NEAR(found[1 + i], i < 8 ? 2 * i : 12 + i / 2.0, 1e-12);
}

TEST_P(ShapeKernelTest, ALoopsStartAndRotationAreFound) {
  constexpr int n = 21;
  const Numbers found = matched(prepared_loop(n, 5, 0.7, 0.3), prepared_loop(n, 0, 0, 0.3), n, 2, true);
  EXPECT_NEAR(found[0], 0, 1e-13);
  EXPECT_NEAR(std::fmod(found[1] + n, n), 5, 1e-12);
  EXPECT_NEAR(found[n + 2], std::cos(0.7), 1e-13);
  EXPECT_NEAR(found[n + 4], std::sin(0.7), 1e-13);
}

INSTANTIATE_TEST_SUITE_P(On, ShapeKernelTest, testing::ValuesIn(Backend::all()), Backend::name);

}  // namespace
}  // namespace infogeo::test
