#include <gmock/gmock.h>

#include <cstring>
#include <map>

#include "kernels/cpu/matrices.hpp"
#include "tests/kernels/backend.hpp"
#include "tests/kernels/spd_problem.hpp"
#include "tests/reference/spd.hpp"

namespace infogeo::test {
namespace {

using reference::Eigensystem;
using reference::WideMatrix;
using testing::ElementsAre;

class SpdKernelTest : public Backend {
 protected:
  /// Both sides of each size at which this back end changes its method. LAPACK's is the same at every SIMD
  /// level.
  static std::vector<int> sizes() {
    if (GetParam() == "cuda") return {1, 2, 3, 4, 5, 6, 8, 9, 17, 32, 33};
    std::vector<int> all = {1, 2, 3, 5, 8, cpu::largest_in_wide_packs, cpu::largest_in_wide_packs + 1};
    if (GetParam() == Backend::all().front())
      all.insert(all.end(), {cpu::largest_in_lanes, cpu::largest_in_lanes + 1});
    return all;
  }

  template <class Real>
  struct Batch {
    std::vector<SpdFamily> families;
    std::vector<Real> a;
    std::vector<Real> b;
  };

  /// Large sizes get only the first families, which cover every method.
  template <class Real>
  static Batch<Real> mixed_batch(int n, int rounds = 1) {
    Batch<Real> batch;
    std::vector<SpdFamily> families = SpdFamily::all(sizeof(Real) == 4);
    if (n > 20) families.resize(5);
    for (int round = 0; round < rounds; ++round) {
      for (const SpdFamily& family : families) {
        const std::vector<double> pair = family.draw_pair(n, round, sizeof(Real) == 4);
        batch.families.push_back(family);
        batch.a.insert(batch.a.end(), pair.begin(), pair.begin() + n * n);
        batch.b.insert(batch.b.end(), pair.begin() + n * n, pair.end());
      }
    }
    return batch;
  }

  template <class Real>
  void check_functions(int n) {
    const Batch<Real> batch = mixed_batch<Real>(n, n < 6 ? 3 : 1);
    const SpdRunner<Real> runner(device(), n);
    const auto logs = runner.decompose(batch.a, {SpectralFunction::log});
    const auto exps = runner.decompose(logs.matrices, {SpectralFunction::exp});
    const auto roots = runner.decompose(batch.a, {SpectralFunction::sqrt});
    const auto inverse_roots = runner.decompose(batch.a, {SpectralFunction::inverse_sqrt});
    const auto powers = runner.decompose(batch.a, {SpectralFunction::power, -0.25});
    for (Index item = 0; const SpdFamily& family : batch.families) {
      SCOPED_TRACE(testing::Message() << family.name << ", n = " << n << ", " << sizeof(Real) << " bytes");
      const auto at = [&](const std::vector<Real>& all) { return WideMatrix(n, &all[item * n * n]); };
      const auto expect = [&](const Decomposed<Real>& found, const WideMatrix& expected) {
        EXPECT_EQ(found.statuses[item], Status::fine);
        EXPECT_LT(relative_error(at(found.matrices), expected), family.allowance(epsilon_of<Real>));
        EXPECT_EQ(at(found.matrices).rounded(), at(found.matrices).transposed().rounded());
      };
      const Eigensystem system(at(batch.a));
      expect(logs, system.log());
      expect(roots, system.sqrt());
      expect(inverse_roots, system.inverse_sqrt());
      expect(powers, system.power(-0.25));
      expect(exps, n > 40 ? at(batch.a) : Eigensystem(at(logs.matrices)).exp());  // slow if dense and large
      WideMatrix values(n);
      for (int k = 0; k < n; ++k) values(k, k) = logs.values[item * n + k];
      EXPECT_LT(relative_error(at(logs.vectors).transposed() * values * at(logs.vectors), at(logs.matrices)),
                100 * epsilon_of<Real>);
      ++item;
    }
  }

  template <class Real>
  void check_pairs(int n) {
    using Pairing = typename SpdRunner<Real>::Pairing;
    const Batch<Real> batch = mixed_batch<Real>(n, n < 6 ? 3 : 1);
    const SpdRunner<Real> runner(device(), n);
    const auto factored = runner.factor(batch.a);
    const auto related = runner.pair(Pairing::relate, batch.a, batch.b);
    const auto alone = runner.pair(Pairing::distances_alone, batch.a, batch.b);
    const auto aligned = runner.pair(Pairing::align, batch.a, batch.b);
    for (Index item = 0; const SpdFamily& family : batch.families) {
      SCOPED_TRACE(testing::Message() << family.name << ", n = " << n << ", " << sizeof(Real) << " bytes");
      const auto at = [&](const std::vector<Real>& all) { return WideMatrix(n, &all[item * n * n]); };
      const auto part = [&](int which) {
        return WideMatrix(n, &factored.matrices[(3 * item + which) * n * n]);
      };
      const double allowance = family.allowance(epsilon_of<Real>);
      const WideMatrix w = part(Factored::whitener);
      EXPECT_EQ(part(Factored::matrix).rounded(), at(batch.a).rounded());
      EXPECT_LT(relative_error(part(Factored::lower) * part(Factored::lower).transposed(), at(batch.a)),
                10 * epsilon_of<Real>);
      EXPECT_LT(relative_error(w * at(batch.a) * w.transposed(), WideMatrix::identity(n)), allowance);

      // W A W^T is I only to rounding, which would swamp the logarithm of a close pair.
      const WideMatrix rotation = w * Eigensystem(at(batch.a)).sqrt();
      const WideMatrix logarithm = Eigensystem(whitened(at(batch.a), at(batch.b))).log();
      EXPECT_LT(relative_error(at(related.matrices), rotation * logarithm * rotation.transposed()),
                allowance);
      EXPECT_NEAR(related.distances[item], logarithm.norm(), allowance * logarithm.norm());
      EXPECT_NEAR(alone.distances[item], logarithm.norm(), allowance * logarithm.norm());

      const double wasserstein = wasserstein_distance(at(batch.a), at(batch.b));
      const double rounding = 20 * epsilon_of<Real> * part(Factored::lower).norm();
      EXPECT_NEAR(aligned.distances[item], wasserstein, allowance * wasserstein + rounding);
      EXPECT_LT(
          relative_error(at(aligned.matrices) * at(aligned.matrices).transposed(), WideMatrix::identity(n)),
          std::max(200, 4 * n) * epsilon_of<Real>);
      ++item;
    }
  }

  template <class Real>
  void check_independence(int n) {
    using Pairing = typename SpdRunner<Real>::Pairing;
    Batch<Real> batch = mixed_batch<Real>(n, n <= 3 ? 15 : 1);  // more than a pack, and than a GPU's block
    batch.a[n * n] = not_a_number<Real>;
    const auto results = [&](Device& on, Index first, Index count) {
      const auto piece = [&](const std::vector<Real>& all) {
        return std::vector(all.begin() + first * n * n, all.begin() + (first + count) * n * n);
      };
      const SpdRunner<Real> runner(on, n);
      return std::vector{runner.decompose(piece(batch.a), {SpectralFunction::log}).matrices,
                         runner.decompose(piece(batch.b), {SpectralFunction::identity}).vectors,
                         runner.pair(Pairing::relate, piece(batch.a), piece(batch.b)).matrices,
                         runner.pair(Pairing::align, piece(batch.a), piece(batch.b)).matrices};
    };
    const Index count = std::ssize(batch.families);
    const auto together = results(*open(2), 0, count);
    for (const auto& [first, size] : {std::pair<Index, Index>{0, 1}, {1, 1}, {2, count - 2}}) {
      for (std::size_t kernel = 0; const std::vector<Real>& apart : results(device(), first, size)) {
        EXPECT_EQ(std::memcmp(apart.data(), &together[kernel][first * n * n], apart.size() * sizeof(Real)), 0)
            << "n = " << n << ", kernel " << kernel << ", from item " << first;
        ++kernel;
      }
    }
  }

  template <class Real>
  void check_statuses(int n) {
    std::vector<Real> all;
    const auto add = [&](const std::function<double(int, int)>& entry) {
      for (int k = 0; k < n * n; ++k) all.push_back(static_cast<Real>(entry(k / n, k % n)));
    };
    const auto good = [](int i, int j) { return i == j ? 2.0 : 1.0; };
    const auto except_at = [&](int row, int column, double value) {
      add([=](int i, int j) { return i == row && j == column ? value : good(i, j); });
    };
    add([&](int i, int j) { return 1e-26 * good(i, j); });
    except_at(n - 1, 0, 1 + 4 * epsilon_of<Real>);
    except_at(n - 1, 0, NAN);
    except_at(n - 1, n - 1, INFINITY);
    except_at(0, n - 1, 1.01);
    add([&](int i, int j) { return (i == j ? 1 : 0) - 1.0 / n; });
    add([&](int i, int j) { return 3 - good(i, j); });
    add([](int /*i*/, int /*j*/) { return 0; });
    add([&](int i, int j) {
      return std::cos(i - j) + (n == 2 && i != j ? 1 - std::cos(1) : 0);
    });  // of rank 2, or 1
    add([&](int i, int j) { return 1000 * good(i, j); });

    using enum Status;
    const SpdRunner<Real> runner(device(), n);
    const auto logs = runner.decompose(all, {SpectralFunction::log});
    const auto factored = runner.factor(all);
    const auto exps = runner.decompose(all, {SpectralFunction::exp});
    EXPECT_THAT(logs.statuses, ElementsAre(fine, fine, not_finite, not_finite, asymmetric, not_positive,
                                           not_positive, not_positive, not_positive, fine))
        << n;
    EXPECT_EQ(factored.statuses, logs.statuses) << n;
    const auto exp_of = [](int eigenvalue) {
      return eigenvalue > 88 && sizeof(Real) == 4 ? out_of_range : fine;
    };
    EXPECT_THAT(exps.statuses, ElementsAre(fine, exp_of(n + 1), not_finite, not_finite, asymmetric, fine,
                                           exp_of(2 * n - 1), fine, fine, out_of_range))
        << n;
    for (Index k = 0; k < std::ssize(all); ++k) {
      const Index item = k / (n * n);
      ASSERT_EQ(std::isnan(logs.matrices[k]), logs.statuses[item] != fine)
          << "n = " << n << ", item " << item;
      ASSERT_EQ(std::isnan(exps.matrices[k]), exps.statuses[item] != fine)
          << "n = " << n << ", item " << item;
      for (int part = 0; part < Factored::parts && logs.statuses[item] != fine; ++part)
        ASSERT_EQ(factored.matrices[(3 * item + part) * n * n + k % (n * n)],
                  k % (n * n) % (n + 1) == 0 ? 1 : 0);
    }
  }
};

TEST_P(SpdKernelTest, FunctionsMatchQuadruplePrecision) {
  for (const int n : sizes()) {
    check_functions<double>(n);
    check_functions<float>(n);
  }
}

TEST_P(SpdKernelTest, PairsMatchQuadruplePrecision) {
  for (const int n : sizes()) {
    check_pairs<double>(n);
    check_pairs<float>(n);
  }
}

TEST_P(SpdKernelTest, AnItemsBitsDependOnNothingElse) {
  for (const int n : sizes()) {
    check_independence<double>(n);
    check_independence<float>(n);
  }
}

// cuSOLVER changes its method with the size, and does not promise to ignore an item's place and neighbours.
TEST_P(SpdKernelTest, ALargeItemsBitsDependOnNothingElse) {
  for (const int n : {64, 129}) {
    const std::vector<double> all = planted_matrices<double>(n, 3);
    const SpdRunner<double> runner(device(), n);
    const std::vector<double> together = runner.decompose(all, {SpectralFunction::log}).matrices;
    const std::vector<double> alone =
        runner.decompose({all.end() - n * n, all.end()}, {SpectralFunction::log}).matrices;
    EXPECT_TRUE(std::equal(alone.begin(), alone.end(), together.end() - n * n)) << "n = " << n;
  }
}

TEST_P(SpdKernelTest, BadItemsGetAStatusAndSpareTheirNeighbours) {
  for (const int n : sizes()) {
    if (n == 1) continue;
    check_statuses<double>(n);
    check_statuses<float>(n);
  }
}

TEST_P(SpdKernelTest, NearlySingularIsExactInDoublesAndRefusedInFloats) {
  const std::vector<double> matrix = {1, 1 - 1e-8, 1 - 1e-8, 1};
  const auto logs = SpdRunner<double>(device(), 2).decompose(matrix, {SpectralFunction::log});
  EXPECT_NEAR(logs.matrices[0], -8.8637668, 1e-7);
  EXPECT_NEAR(logs.matrices[1], 9.5569140, 1e-7);
  EXPECT_THAT(SpdRunner<float>(device(), 2)
                  .decompose({matrix.begin(), matrix.end()}, {SpectralFunction::log})
                  .statuses,
              ElementsAre(Status::not_positive));
}

TEST_P(SpdKernelTest, AllPairsAreTheRowByRowDistancesAndZeroOnTheDiagonal) {
  using Pairing = SpdRunner<double>::Pairing;
  for (const int n : {3, 6, 33}) {
    const std::vector<double> a = planted_matrices<double>(n, 3);
    const std::vector<double> b(a.begin(), a.end() - n * n);
    const std::vector<double> shifted(a.begin() + n * n, a.end());
    const SpdRunner<double> runner(device(), n);
    const std::vector<double> apart = runner.pair(Pairing::distances_alone, shifted, b).distances;
    EXPECT_THAT(runner.pair(Pairing::distances_alone, a, b, true).distances,
                ElementsAre(0, testing::DoubleNear(apart[0], 1e-12), apart[0], 0, testing::Gt(0), apart[1]));
  }
}

TEST_P(SpdKernelTest, ProductsMatchLoops) {
  for (const auto& [rows, width, depth] :
       {std::array{3, 3, 3}, {8, 8, 8}, {9, 9, 9}, {4, 32, 50}, {33, 5, 7}}) {
    for (const int form : {0, 1, 2, 3}) {
      constexpr Index items = 3;
      const std::vector<double> values = planted_matrices<double>(4, 200);
      const Buffer<double> in(device(), values);
      const Buffer<double> out(device(), items * rows * width);
      const bool flip_a = form % 2 == 1;
      const bool flip_b = form >= 2;
      device().dense<double>().gemm_batched(items, {{in.view().data, 11},
                                                    flip_a,
                                                    {in.view().data + 5, 0},
                                                    flip_b,
                                                    {out.view().data, rows * width},
                                                    rows,
                                                    width,
                                                    depth});
      for (Index cell = 0; const double found : out.to_host()) {
        const Index item = cell / (rows * width);
        const Index i = cell / width % rows;
        const Index j = cell++ % width;
        double sum = 0;
        for (int k = 0; k < depth; ++k)
          sum += values[11 * item + (flip_a ? k * rows + i : i * depth + k)] *
                 values[5 + (flip_b ? j * depth + k : k * width + j)];
        ASSERT_NEAR(found, sum, 1e-11) << rows << " x " << width << ", form " << form;
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(On, SpdKernelTest, testing::ValuesIn(Backend::all()), Backend::name);

}  // namespace
}  // namespace infogeo::test
