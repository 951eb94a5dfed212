#include "kernels/networks.hpp"

#include <gmock/gmock.h>

#include <deque>
#include <numeric>

#include "kernels/core/buffer.hpp"
#include "tests/kernels/backend.hpp"
#include "tests/reference/network.hpp"

namespace infogeo::test {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::Pointwise;

/// Matrices on a device, whose rows are followed by a gap.
template <class Real>
class Blocks {
 public:
  using Values = std::vector<double>;

  explicit Blocks(Device& device) : kernels(device.networks<Real>()), device_(device) {}

  Block<Real> of(const Values& values, Index columns, Index gap = 3) {
    const Index rows = std::ssize(values) / columns;
    std::vector<Real> spaced(rows * (columns + gap) + 1, NAN);
    for (Index k = 0; k < std::ssize(values); ++k)
      spaced[k + k / columns * gap] = static_cast<Real>(values[k]);
    return {buffers_.emplace_back(device_, spaced).view().data, rows, columns, columns + gap};
  }
  Block<Real> random(Index rows, Index columns) {
    Values values(rows * columns);
    for (double& value : values) value = 2 * random_.uniform() - 1;
    return of(values, columns);
  }
  Block<Real> blank(Index rows, Index columns) { return of(Values(rows * columns, NAN), columns); }
  Values read(Block<Real> block) const {
    std::vector<Real> spaced(block.rows * block.stride);
    device_.read(spaced.data(), block.data, spaced.size() * sizeof(Real));
    Values values;
    for (Index k = 0; k < block.size(); ++k)
      values.push_back(spaced[k / block.columns * block.stride + k % block.columns]);
    return values;
  }
  template <class Operation>
  Values after(const Operation& operation) {
    if constexpr (std::is_convertible_v<Operation, NetworkCells<Real>>) {
      kernels.for_each_cell(operation);
    } else {
      kernels.for_each_row(operation);
    }
    return read(operation.out);
  }
  static auto near(const Values& values, double times = 1) {
    return Pointwise(DoubleNear(times * (sizeof(Real) == 4 ? 2e-6 : 1e-13)), values);
  }

  NetworkKernels<Real>& kernels;

 private:
  Device& device_;
  std::deque<Buffer<Real>> buffers_;
  Random random_{1, RandomUse::planted_matrices, 0};
};

class NetworkKernelTest : public Backend {
 protected:
  using Values = std::vector<double>;

  template <class Test>
  void in_both_precisions(const Test& test) {
    Blocks<float> floats(device());
    Blocks<double> doubles(device());
    test(floats);
    test(doubles);
  }

  /// a^T b
  static Values cross(const Values& a, Index n, const Values& b, Index m) {
    Values out(n * m);
    for (Index k = 0; k < std::ssize(a) / n; ++k) {
      for (Index cell = 0; cell < n * m; ++cell) out[cell] += a[k * n + cell / m] * b[k * m + cell % m];
    }
    return out;
  }
  static Values flipped(const Values& a, Index columns) {
    const Index rows = std::ssize(a) / columns;
    Values out(a.size());
    for (Index k = 0; k < std::ssize(a); ++k) out[k % columns * rows + k / columns] = a[k];
    return out;
  }
  /// One whose logits are its biases.
  static reference::Network constant(const Values& logits, Likelihood likelihood) {
    return {{0, std::ssize(logits)}, Activation::relu, likelihood, logits};
  }
  static constexpr std::array likelihoods = {Likelihood::softmax, Likelihood::bernoulli,
                                             Likelihood::gaussian};
};

TEST_P(NetworkKernelTest, ProductsAndGramsAreTheirLoops) {
  in_both_precisions([]<class Real>(Blocks<Real>& on) {
    for (const auto [depth, n, m] : {std::array<Index, 3>{1, 1, 1}, {0, 4, 2}, {7, 288, 5}, {3, 289, 300}}) {
      const Block<Real> a = on.random(depth, n);
      const Block<Real> b = on.random(depth, m);
      const Block<Real> out = on.blank(n, m);
      const Values expected = cross(on.read(a), n, on.read(b), m);
      on.kernels.dense().gemm(a.transposed(), b, out);
      EXPECT_THAT(on.read(out), on.near(expected));
      if (depth > 0)
        on.kernels.dense().gemm(on.of(flipped(on.read(a), n), depth),
                                on.of(flipped(on.read(b), m), depth).transposed(), out, 3, -2);
      EXPECT_THAT(on.read(out), on.near(expected, 5));

      const Block<Real> gram = on.blank(n, n);
      on.kernels.dense().syrk(a, gram, 0.5, 0);
      on.kernels.dense().syrk(a, gram, 0.5);
      EXPECT_THAT(on.after(cells::Mirror<Real>{{gram}}), on.near(cross(on.read(a), n, on.read(a), n)));
    }
  });
}

TEST_P(NetworkKernelTest, ThreadsChangeNoBit) {
  const auto results = [](int threads) {
    const std::unique_ptr<Device> device = open(threads);
    Blocks<float> on(*device);
    const Block<float> a = on.random(30, 300);
    const Block<float> out = on.blank(300, 300);
    on.kernels.dense().gemm(a.transposed(), a, out);
    on.kernels.dense().syrk(a, out);
    return on.after(cells::Activate<float>{{out}, Activation::tanh});
  };
  EXPECT_TRUE(results(1) == results(3));
}

TEST_P(NetworkKernelTest, DecompositionsHaveTheirValuesAndReportFailure) {
  in_both_precisions([&]<class Real>(Blocks<Real>& on) {
    const Buffer<int> statuses(device(), 4);
    const Block<Real> lower = on.blank(2, 2);
    EXPECT_THAT(on.after(rows::Damp<Real>{{lower}, on.of({1, 2, 2, 7}, 2), 0.25, 1}),
                ElementsAre(4, 2, 2, 10));
    on.kernels.dense().potrf(lower, &statuses.view()[0]);
    const Block<Real> x = on.of({2, 7, 4, 5}, 2);
    on.kernels.dense().trsm(x, lower.transposed());  // by (2, 0; 1, 3)
    EXPECT_THAT(on.read(x), on.near({1, 2, 2, 1}));
    on.kernels.dense().trsm(x, lower);
    EXPECT_THAT(on.read(x), on.near({1.0 / 6, 2.0 / 3, 5.0 / 6, 1.0 / 3}));
    on.kernels.dense().potrf(on.of({1, 2, 2, 1}, 2), &statuses.view()[1]);
    on.kernels.dense().potrf(on.of({1, NAN, NAN, 1}, 2), &statuses.view()[3]);

    // The covariance (5, 2; 2, 2) has the eigenvalues 1 and 6, and the means are 1 and 2.
    const Block<Real> moments = on.of({6, 4, 1, 4, 6, 2, 1, 2, 1}, 3);
    const Block<Real> vectors = on.of({0, 0, 0, 0}, 2, 0);
    const Block<Real> values = on.blank(1, 2);
    EXPECT_THAT(on.after(cells::Centre<Real>{{vectors}, moments}), ElementsAre(5, 2, 2, 2));
    on.kernels.dense().eigh(vectors, true, values.data, &statuses.view()[2]);
    EXPECT_THAT(on.read(values), on.near({1, 6}));
    EXPECT_THAT(statuses.to_host(), ElementsAre(0, testing::Ne(0), 0, testing::Ne(0)));
    const Block<Real> inverse = on.blank(3, 3);
    const Values map = flipped(
        on.after(rows::Whitener<Real>{{on.blank(3, 3)}, inverse, vectors, values.data, moments[2], 0, 0}), 3);
    const Values identity = {1, 0, 0, 0, 1, 0, 0, 0, 1};
    EXPECT_THAT(cross(map, 3, on.read(inverse), 3), on.near(identity));
    EXPECT_THAT(cross(map, 3, cross(on.read(moments), 3, map, 3), 3), on.near(identity, 5));
  });
}

TEST_P(NetworkKernelTest, AnEigenproblemThatIsNotFiniteGetsAStatus) {
  in_both_precisions([&]<class Real>(Blocks<Real>& on) {
    const Buffer<int> status(device(), 1);
    for (const double entry : {double{NAN}, HUGE_VAL, 1.0}) {
      on.kernels.dense().eigh(on.of({2, entry, entry, 2}, 2, 0), true, on.blank(1, 2).data,
                              status.view().data);
      EXPECT_EQ(status.to_host()[0] == 0, entry == 1) << entry;
    }
  });
}

TEST_P(NetworkKernelTest, DotProductsAreTheirLoops) {
  in_both_precisions([&]<class Real>(Blocks<Real>& on) {
    for (const Index n : {1, 2047, 2048, 9001}) {
      const Block<Real> a = on.random(1, n);
      const Block<Real> b = on.random(1, n);
      const Buffer<double> out(device(), 1);
      on.kernels.dot({a.data, {n}}, b.data, out.view().data);
      EXPECT_THAT(out.to_host(), on.near(cross(on.read(a), 1, on.read(b), 1), 30));
    }
  });
}

TEST_P(NetworkKernelTest, ActivationsAndTheirSlopesAreTheReferences) {
  Values x = {-1e30, -200, 1e30, 200};
  for (int k = -16; k < 17; ++k) x.push_back(0.375 * k + 0.125);
  in_both_precisions([&]<class Real>(Blocks<Real>& on) {
    for (const Activation kind : {Activation::relu, Activation::tanh, Activation::sigmoid}) {
      const reference::Network unit{{1, 1, 1}, kind, Likelihood::gaussian, {1, 0, 1, 0}};
      const Block<Real> block = on.of(x, std::ssize(x));
      const Values values = on.after(cells::Activate<Real>{{block}, kind});
      const Values slopes =
          on.after(cells::TimesSlope<Real>{{on.of(Values(x.size(), 2), std::ssize(x))}, kind, block});
      for (std::size_t k = 0; k < x.size(); ++k) {
        EXPECT_NEAR(values[k], unit.logits({x[k]})[0], 1e-6 * (1 + std::abs(values[k])));
        if (std::abs(x[k]) > 200) continue;
        EXPECT_NEAR(slopes[k], (unit.logits({x[k] + 1e-5})[0] - unit.logits({x[k] - 1e-5})[0]) / 1e-5, 2e-6);
      }
      EXPECT_TRUE(std::isnan(on.after(cells::Activate<Real>{{on.of({NAN}, 1)}, kind})[0]));
    }
  });
}

TEST_P(NetworkKernelTest, ScoresAreTheReferences) {
  in_both_precisions([]<class Real>(Blocks<Real>& on) {
    for (const Likelihood likelihood : likelihoods) {
      for (const Index n : {2, 33}) {
        const Block<Real> logits = on.random(1, n);
        const reference::Network network = constant(on.read(logits), likelihood);
        Values target(n);
        target.back() = 1;
        const Block<Real> targets =
            likelihood == Likelihood::softmax ? on.of({n - 1.0}, 1) : on.of(target, n);
        const rows::Score<Real> score{{logits}, likelihood, targets, on.blank(1, n), 1, on.blank(1, 2)};
        EXPECT_THAT(on.after(score), on.near(network.means({})));
        EXPECT_THAT(on.read(score.deltas), Pointwise(DoubleNear(1e-6), network.gradient({}, target)));
        EXPECT_NEAR(on.read(score.scores)[0], network.loss({}, target), 1e-5);
      }
    }
    const auto scores = [&](Likelihood likelihood, Block<Real> targets, const Real* units) {
      const rows::Score<Real> score{
          {on.of({1000, -1000, 5, 5}, 2)}, likelihood, targets, on.blank(2, 2), 1, on.blank(2, 2), units};
      on.after(score);
      return on.read(score.scores);
    };
    EXPECT_THAT(scores(Likelihood::softmax, on.of({1, 0}, 1), nullptr), on.near({2000, 1, M_LN2, 0}));
    EXPECT_THAT(scores(Likelihood::bernoulli, on.of({1, 1, 1, 1}, 2), nullptr),
                on.near({1000, 0.5, 2 * std::log1p(std::exp(-5)), 0}));
    EXPECT_THAT(scores(Likelihood::gaussian, on.of({999, -1000, 5, 7}, 2), on.of({2, 3}, 2).data),
                on.near({0.5, 2, 2, 18}));
  });
}

TEST_P(NetworkKernelTest, ExactAndSampledDeltasAndTheMetricGiveTheHessianOfTheDivergence) {
  in_both_precisions([]<class Real>(Blocks<Real>& on) {
    for (const Likelihood likelihood : likelihoods) {
      const reference::Network network = constant({0.3, -1, 0.9}, likelihood);
      const auto hessian = Pointwise(DoubleNear(1e-6), network.divergence_hessian({{}}));
      constexpr Index draws = 1500;
      Values repeated;
      for (Index k = 0; k < draws; ++k) std::ranges::copy(network.means({}), std::back_inserter(repeated));
      const Block<Real> means = on.of(repeated, 3);
      EXPECT_THAT(
          on.after(rows::TimesMetric<Real>{{on.of({2, 0, 0, 0, 2, 0, 0, 0, 2}, 3)}, likelihood, means, 0.5}),
          hessian);

      const Block<Real> root = on.blank(3, 3);
      for (Index k = 0; k < 3; ++k)
        on.kernels.for_each_row(rows::ExactDeltas<Real>{{root.some_rows(k, 1)}, likelihood, means, k});
      EXPECT_THAT(cross(on.read(root), 3, on.read(root), 3), hessian);

      const Random stream(3, RandomUse::sampled_targets, 0);
      const Values drawn =
          on.after(rows::SampleDeltas<Real>{{on.blank(draws, 3)}, likelihood, means, stream, 0});
      Values covariance = cross(drawn, 3, drawn, 3);
      for (double& value : covariance) value /= draws;
      EXPECT_THAT(covariance, Pointwise(DoubleNear(likelihood == Likelihood::gaussian ? 0.12 : 0.025),
                                        network.divergence_hessian({{}})));
      EXPECT_EQ(on.after(rows::SampleDeltas<Real>{{on.blank(2, 3)}, likelihood, means, stream, draws - 2}),
                Values(drawn.end() - 6, drawn.end()));
    }
  });
}

TEST_P(NetworkKernelTest, CellsAndUpdatesHaveTheirValuesByHand) {
  in_both_precisions([&]<class Real>(Blocks<Real>& on) {
    const Block<Real> a = on.of({1, 2, 3, 4}, 2);
    const Block<Real> out = on.blank(2, 2);
    const Buffer<std::int32_t> places(device(), std::vector{1, 1});
    EXPECT_THAT(on.after(cells::Fill<Real>{{out}, 7, 1}), ElementsAre(1, 7, 7, 1));
    EXPECT_THAT(on.after(cells::Gather<Real>{{out}, a, places.view().data}), ElementsAre(3, 4, 3, 4));
    EXPECT_THAT(on.after(cells::Scale<Real>{{out}, 2, a}), ElementsAre(2, 4, 6, 8));
    EXPECT_THAT(on.after(cells::Add<Real>{{out}, 3, a, -1}), ElementsAre(1, 2, 3, 4));
    EXPECT_THAT(on.after(cells::AddSquare<Real>{{out}, a}), ElementsAre(2, 6, 12, 20));
    EXPECT_THAT(on.after(cells::Outer<Real>{{on.blank(2, 4)}, a, out}),
                ElementsAre(2, 6, 4, 12, 36, 60, 48, 80));

    const auto pair = [&](double x, double y) { return on.of({x, y}, 2); };
    EXPECT_THAT(on.after(cells::MomentumStep<Real>{{pair(0, 1)}, a[0], pair(2, 4).data, 0.5, 2}),
                ElementsAre(-4, -7));
    EXPECT_THAT(on.after(cells::AdaptiveStep<Real>{
                    {pair(0, 1)}, a[0], pair(1, 4).data, pair(5, 0).data, 0.5, 0.75, 2}),
                Pointwise(DoubleNear(1e-6), Values{-1, -5}));
    const Buffer<double> lengths(device(), Values{1, 16, NAN});
    const auto trusted = [&](Index k) {
      return on.after(cells::TrustedStep<Real>{{pair(0, 0)}, a[0], &lengths.view()[k], 1, 2, 0.5});
    };
    EXPECT_THAT(trusted(0), ElementsAre(-0.5, -1));
    EXPECT_THAT(trusted(1), ElementsAre(-0.25, -0.5));
    EXPECT_THAT(trusted(2), ElementsAre(0, 0));
  });
}

TEST_P(NetworkKernelTest, BatchNormalisationHasItsValuesByHand) {
  in_both_precisions([&]<class Real>(Blocks<Real>& on) {
    const auto close = [](const Values& values) { return Pointwise(DoubleNear(1e-4), values); };
    const Block<Real> z = on.of({1, 1, 5, 5}, 1);  // a mean of 3 and a deviation of 2
    const Buffer<double> sums(device(), 2);
    const Block<Real> moments = on.blank(1, 2);
    const Block<Real> running = on.of({0, 0}, 2);
    const Block<Real> affine = on.of({10, 1}, 2);
    const Block<Real> standard = on.blank(4, 1);
    on.kernels.for_each_row(rows::ColumnSums<Real>{{{nullptr, z.columns, 1}}, z, z, sums.view().data});
    on.kernels.for_each_cell(
        cells::TakeMoments<Real>{{moments.some_columns(0, 1)}, sums.view().data, 4, running.data, 0});
    EXPECT_THAT(on.after(cells::Normalise<Real>{{z}, moments.data, affine.data, standard}),
                close({-9, -9, 11, 11}));
    EXPECT_THAT(on.after(cells::FoldNormalisation<Real>{{on.of({1, 0}, 2)}, running.data, affine.data}),
                close({5, -14}));

    const Block<Real> deltas = on.of({1, 0, 0, 0}, 1);
    on.kernels.for_each_row(
        rows::ColumnSums<Real>{{{nullptr, deltas.columns, 1}}, deltas, standard, sums.view().data});
    EXPECT_THAT(on.after(cells::Denormalise<Real>{
                    {deltas}, moments.data, affine.data, standard, sums.view().data, 4}),
                close({2.5, -2.5, 0, 0}));
    on.kernels.for_each_cell(cells::AffineGradient<Real>{{affine.some_columns(0, 1)}, sums.view().data});
    EXPECT_THAT(on.read(affine), close({-1, 1}));
  });
}

TEST_P(NetworkKernelTest, ContractionHasTheDerivativeOfItsPenalty) {
  const auto slope = [](double logit) { return 1 / (2 + 2 * std::cosh(logit)); };
  const auto share = [&](double a, double b) {
    return 2 * std::pow(slope(a), 2) + 5 * std::pow(slope(a) - slope(b), 2);
  };
  in_both_precisions([&]<class Real>(Blocks<Real>& on) {
    const Block<Real> codes = on.of({0.5, -1}, 1);
    on.kernels.for_each_cell(cells::Activate<Real>{{codes}, Activation::sigmoid});
    const Block<Real> noisy_deltas = on.blank(1, 1);
    const Block<Real> shares = on.blank(1, 1);
    const Values deltas = on.after(cells::Contract<Real>{
        {on.of({7}, 1)}, codes, codes.some_rows(1, 1), on.of({3}, 1).data, 2, 5, noisy_deltas, shares});
    EXPECT_NEAR(deltas[0], 7 * slope(0.5) + 3 * (share(0.5001, -1) - share(0.4999, -1)) / 2e-4, 1e-6);
    EXPECT_NEAR(on.read(noisy_deltas)[0], 3 * (share(0.5, -0.9999) - share(0.5, -1.0001)) / 2e-4, 1e-6);
    EXPECT_THAT(on.read(shares), on.near({share(0.5, -1)}));
    EXPECT_THAT(on.after(cells::AddWeightedRows<Real>{
                    {on.of({1, 1, 1, 1}, 2)}, 2, on.of({1, 10}, 2).data, on.of({1, 2, 3, 4}, 2)}),
                ElementsAre(3, 5, 61, 81));
  });
}

TEST_P(NetworkKernelTest, DotsAndMixesOfTangents) {
  in_both_precisions([&]<class Real>(Blocks<Real>& on) {
    const Block<Real> a = on.random(6, 300);
    const Block<Real> b = on.random(2, 300);
    const Values all = cross(flipped(on.read(a), 300), 6, flipped(on.read(b), 300), 2);
    EXPECT_THAT(on.after(rows::Dots<Real>{{on.blank(6, 1)}, a, b, 3}),
                on.near({all[0], all[2], all[4], all[7], all[9], all[11]}, 30));
    const Buffer<std::int32_t> chosen(device(), std::vector{1, 0});
    EXPECT_THAT(on.after(cells::MixTangents<Real>{{on.blank(2, 2)},
                                                  on.of({1, 2, 3, 4, 5, 6, 7, 8}, 4),
                                                  chosen.view().data,
                                                  on.of({1, -1, 10, 1}, 2)}),
                ElementsAre(-2, -2, 13, 24));
  });
}

TEST_P(NetworkKernelTest, VectorsAreRankedAndTheWeakRaisedOrDropped) {
  in_both_precisions([&]<class Real>(Blocks<Real>& on) {
    const Block<Real> maps = on.blank(1, 9);
    cells::RankVectors<Real> rank{{on.blank(1, 3)},
                                  on.of({-1e-9, 16, 16}, 3).data,
                                  on.of({1, 0, 0, 0, 0, 1, 0, 1, 0}, 9).data,
                                  maps.data,
                                  0.25,
                                  false};
    EXPECT_THAT(on.after(rank), ElementsAre(4, 4, 2));
    EXPECT_THAT(on.read(maps), ElementsAre(0, 0, 0.25, 0, 0.25, 0, 0.5, 0, 0));
    rank.drops = true;
    EXPECT_THAT(on.after(rank), ElementsAre(4, 4, 0));
    EXPECT_THAT(on.read(maps), ElementsAre(0, 0, 0.25, 0, 0.25, 0, 0, 0, 0));
  });
}

TEST_P(NetworkKernelTest, SkewAndParallelLinesHaveTheirDistances) {
  in_both_precisions([&]<class Real>(Blocks<Real>& on) {
    // From the x axis to lines through (1, 2, 3): along y, along x, and along (0.6, 0.8, 0).
    const Block<Real> products = on.of({0, 2, 1, 14, 1, 1, 1, 14, 0.6, 2.2, 1, 14}, 2);
    EXPECT_THAT(on.after(cells::PlaneDistance<Real>{{on.blank(3, 1)}, products, 1, on.blank(1, 12).data}),
                on.near({3, std::sqrt(13), 3}));
  });
}

TEST_P(NetworkKernelTest, BucketsSumAndSpread) {
  in_both_precisions([&]<class Real>(Blocks<Real>& on) {
    std::vector<std::int32_t> members(101);
    std::iota(members.rbegin(), members.rend(), 0);
    const Buffer<std::int32_t> order(device(), members);
    const Real* numbers = on.of({members.rbegin(), members.rend()}, 101).data;
    EXPECT_THAT(on.after(rows::SumBuckets<Real>{{on.blank(2, 1)}, numbers, order.view(), numbers}),
                ElementsAre(171'700, 166'650));  // the even and the odd squares
    const Buffer<std::int32_t> buckets(device(), std::vector{2, 5});
    EXPECT_THAT(on.after(cells::AddFromBuckets<Real>{
                    {on.blank(1, 2)}, numbers, buckets.view().data, numbers + 10, numbers}),
                ElementsAre(20, 56));
    EXPECT_THAT(on.after(cells::DivideDamped<Real>{{on.blank(1, 2)}, numbers + 3, numbers, 1}),
                ElementsAre(3, 2));
  });
}

INSTANTIATE_TEST_SUITE_P(On, NetworkKernelTest, testing::ValuesIn(Backend::all()), Backend::name);

}  // namespace
}  // namespace infogeo::test
