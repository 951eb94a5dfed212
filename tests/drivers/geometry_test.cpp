// The geometry commands against quadruple precision, closed forms and the laws of a metric.

#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "tests/support/geometry.hpp"

namespace infogeo::test {
namespace {

using reference::Eigensystem;
using reference::Metric;

class Geometry : public OnEachDevice {
 protected:
  /// a.h5 and b.h5 get points, and v.h5 short tangent vectors.
  void draw(int n, Index count) {
    a = random_spd(n, count, 1);
    b = random_spd(n, count, 2);
    v = random_spd(n, count, 3);
    for (WideMatrix& vector : v) vector = square_of((Eigensystem(vector).log() * 0.0625).rounded());
    for (const auto& [path, batch] : {std::pair("a.h5", &a), {"b.h5", &b}, {"v.h5", &v}})
      save_matrices(path, *batch);
  }

  auto each(const auto& result_for) const {
    std::vector<decltype(result_for(0))> results;
    results.reserve(a.size());
    for (int i = 0; i < std::ssize(a); ++i) results.push_back(result_for(i));
    return results;
  }

  static std::string on(const std::string& metric) { return " --on spd --metric " + metric; }

  Matrices a;
  Matrices b;
  Matrices v;
};

TEST_P(Geometry, MatrixFunctionsMatchTheReferenceInBothPrecisions) {
  draw(4, 5);
  for (const auto& [flag, allowed] : {std::pair("", 1e-13), {" --precision f32", 2e-5}}) {
    const auto expect = [&, flags = flag, limit = allowed](const std::string& arguments, const auto& exact) {
      EXPECT_LE(worst_error(matrices_from("spd " + arguments + flags), each(exact)), limit) << arguments;
    };
    expect("log a.h5", [&](int i) { return Eigensystem(a[i]).log(); });
    expect("exp v.h5", [&](int i) { return Eigensystem(v[i]).exp(); });
    expect("sqrt a.h5", [&](int i) { return Eigensystem(a[i]).sqrt(); });
    expect("invsqrt a.h5", [&](int i) { return Eigensystem(a[i]).inverse_sqrt(); });
    expect("pow a.h5 --exponent -1.5", [&](int i) { return Eigensystem(a[i]).power(-1.5); });
    expect("transport-map a.h5 b.h5", [&](int i) { return reference::transport_map(a[i], b[i]); });
  }
  std::filesystem::rename("out.h5", "single.h5");
  EXPECT_EQ(succeed(command("spd log single.h5"))["precision"], "f32");
  EXPECT_EQ(succeed(command("manifold distance single.h5 a.h5 --on spd"))["precision"], "f64");
}

TEST_P(Geometry, ChannelsInUnlikeUnitsKeepTheirDigitsEntryByEntry) {
  for (const int n : {4, 7, is_emulated() ? 33 : 129}) {
    WideMatrix units(n);  // EEG in volts, and MEG in tesla a metre and in tesla
    for (int i = 0; i < n; ++i) units(i, i) = std::array{1e-11, 1e-5, 1e-13}[i % 3];
    WideMatrix inverse(n);
    for (int i = 0; i < n; ++i) inverse(i, i) = 1 / units(i, i);
    const WideMatrix plain = random_spd(n, 1, 1, 10)[0];
    const WideMatrix graded = units * plain * units;
    save_matrices("a.h5", {graded});
    for (const auto& [flag, allowed] : {std::pair("", 1e-11), {" --precision f32", 3e-3}}) {
      SCOPED_TRACE(fmt::format("n = {}{}", n, flag));
      const auto result = [&, flags = flag](const std::string& arguments) {
        return matrices_from(arguments + flags).at(0);
      };
      const WideMatrix whitener = result("spd invsqrt a.h5");
      EXPECT_LE(relative_error(whitener * graded * whitener, WideMatrix::identity(n)), allowed);
      EXPECT_LE(relative_error(
                    inverse * result("manifold geodesic a.h5 a.h5 --on spd --metric log-euclidean") * inverse,
                    plain),
                allowed);
      EXPECT_LE(relative_error(result("spd transport-map a.h5 a.h5"), WideMatrix::identity(n)), allowed);
    }
  }
}

TEST_P(Geometry, EachMetricMatchesTheReference) {
  for (const int n : {1, 3, 6}) {
    draw(n, 3);
    for (const std::string& name : spd_metrics) {
      SCOPED_TRACE(fmt::format("{}, n = {}", name, n));
      const Metric metric{name};
      const auto error = [&](const std::string& arguments, const auto& exact) {
        return worst_error(matrices_from("manifold " + arguments + on(name)), each(exact));
      };
      EXPECT_LE(worst_error(values_from("manifold distance a.h5 b.h5" + on(name)),
                            each([&](int i) { return metric.distance(a[i], b[i]); })),
                1e-13);
      EXPECT_LE(
          error("geodesic a.h5 b.h5 --at 0.25", [&](int i) { return metric.geodesic(a[i], b[i], 0.25); }),
          1e-13);
      EXPECT_LE(error("log a.h5 b.h5", [&](int i) { return metric.log(a[i], b[i]); }), 1e-10);
      std::filesystem::rename("out.h5", "log.h5");
      EXPECT_LE(error("exp a.h5 log.h5", [&](int i) { return b[i]; }), 1e-12);
    }
  }
}

TEST_P(Geometry, AHugeCommonScaleCostsLogEuclideanResultsNoDigits) {
  draw(2, 20);
  const Metric metric{"log-euclidean"};
  const std::vector<double> distances = each([&](int i) { return metric.distance(a[i], b[i]); });
  const Matrices logarithms = each([&](int i) { return metric.log(a[i], b[i]) * 0x1p504; });
  save_matrices("a.h5", each([&](int i) { return a[i] * 0x1p504; }));
  save_matrices("b.h5", each([&](int i) { return b[i] * 0x1p504; }));
  EXPECT_LE(worst_error(values_from("manifold distance a.h5 b.h5" + on(metric.name)), distances), 2e-14);
  EXPECT_LE(worst_error(matrices_from("manifold log a.h5 b.h5" + on(metric.name)), logarithms), 1e-10);
}

TEST_P(Geometry, TransportMatchesThePoleLadder) {
  draw(3, is_emulated() ? 1 : 3);
  for (const std::string& name : spd_metrics) {
    const Metric metric{name};
    EXPECT_LE(worst_error(matrices_from("manifold transport a.h5 b.h5 v.h5" + on(name)),
                          each([&](int i) { return metric.transport(a[i], b[i], v[i]); })),
              1e-5)
        << name;
  }
}

TEST_P(Geometry, WassersteinTransportBetweenCommutingPointsHasItsClosedForm) {
  const std::vector<double> from = {1, 1e-6, 3e-7};
  const std::vector<double> to = {1e-5, 2, 0.5};
  const WideMatrix vector = square_of({1, 2, 3, 2, 4, 5, 3, 5, 6});
  WideMatrix first(3);
  WideMatrix second(3);
  WideMatrix moved = vector;
  for (int i = 0; i < 3; ++i) {
    first(i, i) = from[i];
    second(i, i) = to[i];
    for (int j = 0; j < 3; ++j) moved(i, j) *= std::sqrt((to[i] + to[j]) / (from[i] + from[j]));
  }
  save_matrices("a.h5", {first});
  save_matrices("b.h5", {second});
  save_matrices("v.h5", {vector});
  EXPECT_LE(worst_error(matrices_from("manifold transport a.h5 b.h5 v.h5" + on("wasserstein")), {moved}),
            1e-6);
}

TEST_P(Geometry, TheAffineDistanceIgnoresAChangeOfBasisAndInversion) {
  for (const int n : {2, 7, 33}) {
    draw(n, n > 30 ? 1 : 20);
    const std::vector<double> before = values_from("manifold distance a.h5 b.h5 --on spd");
    const Matrices factors = random_spd(n, 2, 4, 10);
    const WideMatrix g = factors[0] * factors[1] * 1e-9;
    save_matrices("ga.h5", each([&](int i) { return g * a[i] * g.transposed(); }));
    save_matrices("gb.h5", each([&](int i) { return g * b[i] * g.transposed(); }));
    EXPECT_LE(worst_error(values_from("manifold distance gb.h5 ga.h5 --on spd"), before), 1e-11);
    succeed(command("spd pow a.h5 --exponent -1 -o ga.h5"));
    succeed(command("spd pow b.h5 --exponent -1 -o gb.h5"));
    EXPECT_LE(worst_error(values_from("manifold distance ga.h5 gb.h5 --on spd"), before), 1e-12);
  }
}

TEST_P(Geometry, ExpUndoesLogUpToLargeMatrices) {
  for (const int n : {1, 2, 9, 25, 129, is_emulated() ? 130 : 512}) {
    succeed(fmt::format("infogeo spd generate -o a.h5 --overwrite --size {} --count 2 --condition 1e4", n));
    succeed(command("spd log a.h5 -o log.npy"));
    EXPECT_LE(worst_error(matrices_from("spd exp log.npy"), load_matrices("a.h5")), 1e-12) << n;
  }
}

TEST_P(Geometry, PairwiseDistancesObeyTheTriangleInequalityAndGiveTheNearest) {
  const int count = is_emulated() ? 9 : 30;
  a = random_spd(3, count, 5, 1e6);
  save_matrices("a.h5", a);
  for (const std::string& name : spd_metrics) {
    SCOPED_TRACE(name);
    const std::vector<double> d = values_from("manifold distance a.h5 a.h5 --pairwise" + on(name));
    ASSERT_EQ(d.size(), count * count);
    EXPECT_NEAR(d[2 * count + 7], Metric{name}.distance(a[2], a[7]), 1e-8);
    const std::vector<double> nearest = values_from("manifold distance a.h5 a.h5 --nearest 3" + on(name));
    const std::vector<double> indices = load_values("out.h5:/indices");
    for (int i = 0; i < count; ++i) {
      EXPECT_LE(d[i * count + i], 1e-12);
      for (int j = 0; j < count; ++j) {
        ASSERT_NEAR(d[i * count + j], d[j * count + i], 1e-8);
        for (int k = 0; k < count; ++k)
          ASSERT_LE(d[i * count + j], d[i * count + k] + d[k * count + j] + 1e-8);
      }
      std::vector<int> order(count);
      std::iota(order.begin(), order.end(), 0);
      std::ranges::sort(order, {}, [&](int j) { return d[i * count + j]; });
      for (int k = 0; k < 3; ++k) {
        EXPECT_EQ(indices[i * 3 + k], order[k]);
        EXPECT_EQ(nearest[i * 3 + k], d[i * count + order[k]]);
      }
    }
  }
}

TEST_P(Geometry, TheMeanOfTwoCommutingPointsIsTheirGeometricMean) {
  save_matrices("a.h5", {square_of({M_E * M_E, 0, 0, 1}), WideMatrix::identity(2)});
  const nlohmann::json report = succeed(command("manifold mean a.h5 --on spd"));
  EXPECT_LE(worst_error(load_matrices("out.h5"), {square_of({M_E, 0, 0, 1})}), 1e-15);
  EXPECT_EQ(report["shape"], nlohmann::json({2, 2}));
  EXPECT_EQ(report["converged"], true);
  EXPECT_LE(report["gradient_norm"], 1e-15);
  EXPECT_NEAR(report["variance"], 1, 1e-15);
}

TEST_P(Geometry, AtTheWeightedMeanTheLogarithmsCancel) {
  draw(4, 7);
  const std::vector<double> weights = {0, 1, 5, 2, 0.5, 1, 3};
  save_array("w.h5", weights);
  for (const std::string& name : spd_metrics) {
    const WideMatrix mean = matrices_from("manifold mean a.h5 --weights w.h5" + on(name)).at(0);
    WideMatrix pull(4);
    for (int i = 0; i < 7; ++i) pull = pull + Metric{name}.log(mean, a[i]) * weights[i];
    EXPECT_LE(pull.norm(), 1e-9) << name;
    EXPECT_EQ(mean.rounded(), mean.transposed().rounded());
  }
}

TEST_P(Geometry, TheMeanConvergesOnWidelySpreadPointsAndSaysWhenItHasNot) {
  a = random_spd(5, 12, 6, 1e10);
  save_matrices("a.h5", a);
  EXPECT_EQ(succeed(command("manifold mean a.h5 --on spd"))["converged"], true);
  const WideMatrix mean = load_matrices("out.h5").at(0);
  WideMatrix pull(5);
  for (const WideMatrix& point : a) pull = pull + Eigensystem(reference::whitened(mean, point)).log();
  EXPECT_LE(pull.norm() / 12, 1e-7);
  EXPECT_EQ(succeed(command("manifold mean a.h5" + on("wasserstein")))["converged"], true);

  const Outcome cut_short = run(command("manifold mean a.h5 --on spd --iterations 3 --json"));
  EXPECT_EQ(cut_short.status, 1);
  EXPECT_THAT(cut_short.err, testing::HasSubstr("error: the mean of a.h5"));
}

TEST_P(Geometry, TangentCoordinatesAreTheWhitenedUpperTriangle) {
  draw(3, 6);
  const auto expected = [&](const WideMatrix& base) {
    std::vector<double> all;
    for (const WideMatrix& point : a) {
      const std::vector<double> x = Eigensystem(reference::whitened(base, point)).log().rounded();
      all.insert(all.end(), {x[0], M_SQRT2 * x[1], M_SQRT2 * x[2], x[4], M_SQRT2 * x[5], x[8]});
    }
    return testing::Pointwise(testing::DoubleNear(1e-13), all);
  };
  const Matrices mean = matrices_from("manifold mean a.h5 --on spd");
  EXPECT_THAT(values_from("manifold tangent a.h5 --on spd"), expected(mean[0]));
  EXPECT_EQ(worst_error(load_matrices("out.h5:/base"), mean), 0);
  save_matrices("base.h5", {b[0]});
  EXPECT_THAT(values_from("manifold tangent a.h5 --on spd --base base.h5"), expected(b[0]));
}

TEST_P(Geometry, CovariancesAreThoseOfScikitLearn) {
  std::vector<double> signal(3 * 12);
  std::vector<double> table(signal.size());
  for (int k = 0; k < 3 * 12; ++k) {
    const int channel = k / 12;
    table[k % 12 * 3 + channel] = signal[k] = 1e6 + (k * k * k % 13) * (1 + channel * 3);
  }
  save_array("signal.h5", signal, {3, 12});
  save_array("table.h5", table, {12, 3});
  const auto expect = [&](const std::string& flags, const std::vector<double>& first_entries) {
    std::vector<double> found = values_from("spd covariance signal.h5 " + flags);
    EXPECT_EQ(values_from("spd covariance table.h5 --sample-axis first " + flags), found);
    found.resize(2);
    EXPECT_LE(worst_error(found, first_entries), 1e-12) << flags;
  };
  expect("", {16.25, -23.833333333333336});
  expect("--unbiased", {17.727272727272727, -26.000000000000007});
  expect("--shrinkage 0.25", {105.77546296296298, -17.875});
  expect("--shrinkage ledoit-wolf", {106.4465066869334, -17.830338938707182});
  expect("--shrinkage oas", {169.98221799914097, -13.601743698432527});
  EXPECT_LE(worst_error(load_values("out.h5:/shrinkage"), {0.4292974671986353}), 1e-12);
  expect_refusal(command("spd covariance table.h5"), {"(12, 3)", "--sample-axis first"});
}

TEST_P(Geometry, TheBitsDependOnNeitherRanksNorThreadsNorTheCache) {
  succeed(fmt::format("infogeo spd generate -o a.h5 --size 3 --count {} --classes 3 --condition 1e3",
                      is_emulated() ? 300 : 1100));
  save_matrices("b.h5", random_spd(3, 5, 7));
  std::vector<std::string> commands = {"spd log a.h5", "manifold tangent a.h5 --on spd --tolerance 0.01",
                                       "manifold distance a.h5 b.h5 --on spd --nearest 2"};
  if (!is_emulated())
    commands.insert(commands.end(), {"manifold mean a.h5 --on spd --metric wasserstein",
                                     "manifold cluster a.h5 --on spd --k 3 --restarts 2",
                                     "manifold classify a.h5 a.h5:/labels --on spd --folds 3"});
  for (const std::string& arguments : commands) {
    succeed(command(arguments + " --threads 1 -o one.h5"));
    succeed(command(arguments + " --threads 2" + (arguments.starts_with("spd") ? "" : " --cache 0"), 3));
    const Hdf5File one = Hdf5File::open("one.h5");
    for (const std::string& name : one.dataset_names())
      EXPECT_TRUE(load_values("one.h5:" + name) == load_values("out.h5:" + name)) << arguments << name;
  }
}

TEST_P(Geometry, LargeMatricesServeEveryMetric) {
  // Copies of a small pair along the diagonal have its geometry.
  draw(3, 1);
  const int copies = is_emulated() ? 11 : 43;
  const auto repeated = [&](const WideMatrix& block) {
    WideMatrix large(3 * copies);
    for (int k = 0; k < 9 * copies; ++k)
      large(k % 3 * copies + k / 9, k / 3 % 3 * copies + k / 9) = block(k % 3, k / 3 % 3);
    return Matrices{large};
  };
  save_matrices("a.h5", repeated(a[0]));
  save_matrices("b.h5", repeated(b[0]));
  for (const std::string& name : spd_metrics) {
    const Metric metric{name};
    EXPECT_LE(worst_error(values_from("manifold distance a.h5 b.h5" + on(name)),
                          {std::sqrt(copies) * metric.distance(a[0], b[0])}),
              1e-13)
        << name;
    EXPECT_LE(
        worst_error(matrices_from("manifold log a.h5 b.h5" + on(name)), repeated(metric.log(a[0], b[0]))),
        1e-10)
        << name;
  }
}

TEST_P(Geometry, AnItemThatCusolverGivesUpOnIsRedoneInEveryTile) {
  if (!is_emulated()) GTEST_SKIP() << "only the emulator can plant the fault";
  succeed("infogeo spd generate -o a.h5 --size 33 --count 2");
  const Matrices two = load_matrices("a.h5");
  Matrices batch(1026, WideMatrix::identity(33) * 3);  // a tile has 1,024
  batch[1] = two[0];
  batch[1025] = two[1];
  save_matrices("a.h5", batch);
  succeed("infogeo spd log a.h5 -o cpu.h5 --device cpu");
  succeed("INFOGEO_EMULATOR_CUSOLVER=unconverged" + command("spd log a.h5"));
  EXPECT_LE(worst_error(load_matrices("out.h5"), load_matrices("cpu.h5")), 1e-12);
}

INSTANTIATE_TEST_SUITE_P(On, Geometry, OnEachDevice::devices(), OnEachDevice::name);

}  // namespace
}  // namespace infogeo::test
