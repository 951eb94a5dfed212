// The strategies through ask and tell, against dense formulas in quadruple precision and on awkward
// objectives.

#include <gmock/gmock.h>

#include <numeric>

#include "drivers/commands/evolution/options.hpp"
#include "engine/evolution/detail/population.hpp"
#include "engine/evolution/detail/rule.hpp"
#include "engine/evolution/optimiser.hpp"
#include "engine/evolution/search_job.hpp"
#include "kernels/core/error.hpp"
#include "tests/support/geometry.hpp"

namespace infogeo::test {
namespace {

using evolution::Method;
using evolution::Optimiser;
using evolution::SearchSettings;
using evolution::SearchSpace;
using Point = std::span<const double>;
using Function = std::function<double(Point)>;

const std::vector<Method> natural_methods = {Method::path_xnes, Method::xnes, Method::snes, Method::cauchy,
                                             Method::student};

double distance_from_ones(Point x) {
  return std::accumulate(x.begin(), x.end(), 0.0,
                         [](double sum, double value) { return sum + (value - 1) * (value - 1); });
}

class Search : public OnEachDevice {
 protected:
  void SetUp() override {
    OnEachDevice::SetUp();
    if (IsSkipped()) return;
    setenv("INFOGEO_CUDA_MODULE", INFOGEO_TEST_MODULES "/libinfogeo_cuda_emulated.so", 1);
    runtime_.emplace(ranks_,
                     RuntimeSettings{is_emulated() ? DeviceChoice::cuda : DeviceChoice::cpu, 1, 0, true});
  }

  Runtime& runtime() { return runtime_.value(); }
  static SearchSpace at_zero(Index d) { return SearchSpace::around(std::vector<double>(d), 1); }

  static void generation(Optimiser& optimiser, const Function& function) {
    const Point all = optimiser.ask();
    const std::size_t d = all.size() / optimiser.share().size();
    std::vector<double> values;
    for (std::size_t k = 0; k < all.size(); k += d) values.push_back(function(all.subspan(k, d)));
    optimiser.tell(values);
  }
  static std::string finish(Optimiser& optimiser, const Function& function) {
    while (optimiser.stop_reason().empty()) generation(optimiser, function);
    return optimiser.stop_reason();
  }

  /// Checks one generation of xNES, or of its Cauchy form, from a shape that is not symmetric.
  void check_generation(int d, const std::vector<double>& values, Method method) {
    const auto n = static_cast<int>(values.size());
    Optimiser optimiser(at_zero(d), {.method = method, .population = n, .scale_rate = 0.7, .shape_rate = 0.9},
                        runtime());
    evolution::StateArrays state = optimiser.save();
    const Point first = optimiser.ask();
    const std::vector<double> noise(first.begin(), first.end());
    const Matrices two = random_spd(d, 2, 1);
    state["factor"] = (two[0] * two[1]).rounded();
    const WideMatrix b(d, state["factor"].data());
    optimiser.restore(state);
    const Point x = optimiser.ask();

    // With one degree of freedom, F(mean) = b I and F(M, M) = b tr(M^2) / 2 + (b - 1) tr(M)^2 / 4.
    const double fisher = method == Method::cauchy ? (d + 1.0) / (d + 3) : 1;
    const double of_log_scale = 2 * fisher * d + (fisher - 1) * d * d;  // M = 2 I
    const std::vector<double> utilities = evolution::Utilities::shaped(n).for_mean;
    WideMatrix gradient(d);
    std::vector<double> mean(d);
    for (int k = 0; k < n; ++k) {
      const double* s = &noise[k * d];
      const double u =
          utilities[std::ranges::count_if(values, [&](double other) { return other < values[k]; })];
      const double w = method == Method::cauchy ? (d + 1) / (1 + std::inner_product(s, s + d, s, 0.0)) : 1;
      for (int i = 0; i < d; ++i) {
        reference::Wide offset = 0;
        for (int j = 0; j < d; ++j) {
          gradient(i, j) += u * (w * s[i] * s[j] - (i == j ? 1 : 0));
          offset += b(i, j) * s[j];
        }
        ASSERT_NEAR(x[k * d + i], static_cast<double>(offset), 1e-10);
        mean[i] += u * w * static_cast<double>(offset) / fisher;
      }
    }
    const auto scale = static_cast<double>(gradient.trace() / d);
    const WideMatrix change =
        reference::Eigensystem((gradient - WideMatrix::identity(d) * scale) * (0.45 / fisher)).exp();
    optimiser.tell(values);
    state = optimiser.save();
    EXPECT_LE(relative_error(WideMatrix(d, state["factor"].data()) * state["gain"][0], b * change), 1e-12);
    EXPECT_NEAR(std::log(state["sigma"][0]), 0.7 * d * scale / of_log_scale, 1e-12);
    EXPECT_THAT(optimiser.mean(), testing::Pointwise(testing::DoubleNear(1e-12), mean));
  }

 private:
  Ranks ranks_;
  std::optional<Runtime> runtime_;
};

TEST(SearchFormulas, UtilitiesAndStudentsFisherHaveTheirCheckValues) {
  EXPECT_NEAR(evolution::Utilities::shaped(6).for_mean[0], 0.418978439843, 1e-12);
  const evolution::StudentFisher fisher(1, 2);
  EXPECT_NEAR(fisher.tail, 8.0 / 15, 1e-13);
  EXPECT_NEAR(fisher.mixed, 4 * -1.0 / 15, 1e-15);
  EXPECT_NEAR(fisher.scale, 4 * (2 * 0.2 - 2 * 0.1), 1e-15);
  const auto log_density = [](double nu, double squared) { return -(nu + 2) / 2 * std::log1p(squared / nu); };
  EXPECT_NEAR(fisher.tail_score(3), (log_density(1 + 1e-6, 3) - log_density(1 - 1e-6, 3)) / 2e-6, 1e-8);
}

TEST(SearchFormulas, ALongTraceKeepsEvenlySpacedGenerations) {
  evolution::SearchTrace trace;
  for (Index generation = 1; generation <= 150'000; ++generation)
    trace.record({.generations = generation}, 4);
  ASSERT_EQ(trace.rows().size(), 37'500 * evolution::SearchTrace::columns);
  for (Index row = 0; row < 37'500; ++row)
    ASSERT_EQ(trace.rows()[row * evolution::SearchTrace::columns], 4 * (row + 1));
}

TEST_P(Search, AProgramsSettingsAreCheckedLikeFlags) {
  SearchSettings settings;
  SettingList list;
  list.include(settings);
  EXPECT_THROW(list.adopt({{"method", "cma"}}), InputError);
  EXPECT_THROW(evolution::require_in_range({.population = 1}), InputError);
  EXPECT_THROW(evolution::require_in_range({.mean_rate = NAN}), InputError);
}

TEST_P(Search, AGenerationEqualsTheDenseMatrixExponential) {
  std::vector<double> many(131);  // in three blocks, the last of them not full
  for (int k = 0; k < 131; ++k) many[k] = k * 17 % 131;
  for (const Method method : {Method::xnes, Method::cauchy}) {
    for (const int d : {1, 2, 3, 4, 5, 30}) check_generation(d, {3, 1, 4, 2}, method);
    check_generation(5, many, method);
  }
}

TEST_P(Search, ASeparableGenerationHasItsFormula) {
  for (const int n : {4, 131}) {
    Optimiser optimiser(at_zero(10), {.method = Method::snes, .population = n}, runtime());
    const std::vector<double> utilities = evolution::Utilities::shaped(n).for_mean;
    double step = 0;
    double growth = 0;
    for (int k = 0; k < n; ++k) {
      const double s = optimiser.ask()[10 * k + 9];
      step += utilities[k] * s;
      growth += utilities[k] * (s * s - 1);
    }
    std::vector<double> values(n);
    std::iota(values.begin(), values.end(), 0);
    optimiser.tell(values);
    EXPECT_NEAR(optimiser.mean()[9], step, 1e-13);
    EXPECT_NEAR(optimiser.standard_deviations()[9], std::exp(0.335364927614 / 2 * growth), 1e-12);
  }
}

TEST_P(Search, EqualValuesMoveNothingAndEndAsFlat) {
  Optimiser optimiser(at_zero(3), {}, runtime());
  EXPECT_EQ(finish(optimiser, [](Point /*x*/) { return 7; }), "flat");
  EXPECT_THAT(optimiser.mean(), testing::Each(0));
  EXPECT_THAT(optimiser.standard_deviations(), testing::Each(1));
}

TEST_P(Search, FailedPointsAreCountedAndNeverTheBest) {
  for (const Method method : is_emulated() ? std::vector{Method::path_xnes} : natural_methods) {
    Optimiser optimiser(at_zero(3), {.method = method, .target = 1e-8}, runtime());
    Index failed = 0;
    const auto function = [&](Point x) {
      return x[0] >= 0 ? distance_from_ones(x)
                       : std::array<double, 3>{NAN, INFINITY, -INFINITY}[failed++ % 3];
    };
    EXPECT_EQ(finish(optimiser, function), "target") << name_of(method);
    EXPECT_GT(failed, 0);
    EXPECT_EQ(optimiser.progress().failures, failed);
    EXPECT_EQ(optimiser.progress().best_value, distance_from_ones(optimiser.best_x()));
  }
}

class HostSearch : public Search {};

TEST_P(HostSearch, ASlopeWithoutBoundsDivergesWithAFiniteState) {
  for (const Method method : natural_methods) {
    Optimiser optimiser(at_zero(2), {.method = method}, runtime());
    const auto slope = [](Point x) {
      EXPECT_TRUE(std::isfinite(x[0]) && std::isfinite(x[1]));
      return x[0];
    };
    EXPECT_EQ(finish(optimiser, slope), "diverged") << name_of(method);
    for (const char* name : {"mean", "best_x"}) EXPECT_TRUE(std::isfinite(optimiser.save()[name][0]));
  }
}

TEST_P(HostSearch, EveryPointLiesInTheBoxAndABoundIsReached) {
  SearchSpace space = at_zero(2);
  space.lower = {-1.5, -1.5};
  space.upper = {1.5, 1.5};
  for (const Method method : natural_methods) {
    Optimiser optimiser(space, {.method = method}, runtime());
    const auto slope = [](Point x) {
      EXPECT_LE(std::max(std::abs(x[0]), std::abs(x[1])), 1.5);
      return x[1];
    };
    EXPECT_EQ(finish(optimiser, slope), "converged") << name_of(method);
    EXPECT_EQ(slope(optimiser.best_x()), optimiser.progress().best_value);
    EXPECT_NEAR(slope(optimiser.mean()), -1.5, 1e-12);
  }
}

TEST_P(HostSearch, ALogScaleSpansDecadesAndMaximisingKeepsTheSign) {
  SearchSpace space = SearchSpace::around({1, 1e9}, 1);
  space.is_log = {1, 0};
  space.sigma[1] = 1e8;
  Optimiser optimiser(space, {.maximize = true, .target = 5 - 1e-10}, runtime());
  EXPECT_EQ(
      finish(optimiser,
             [](Point x) { return 5 - std::pow(std::log(x[0] / 1e-12), 2) - std::pow(x[1] / 2e9 - 1, 2); }),
      "target");
  EXPECT_NEAR(optimiser.best_x()[0], 1e-12, 1e-16);
  EXPECT_NEAR(optimiser.progress().best_value, 5, 1e-10);
}

TEST_P(HostSearch, ThePlainGradientStallsWhereTheNaturalOneConverges) {
  Optimiser plain(at_zero(4), {.method = Method::search_gradient, .target = 1e-8, .max_evaluations = 20000},
                  runtime());
  EXPECT_NE(finish(plain, distance_from_ones), "target");
  EXPECT_LT(plain.progress().best_value, 0.1);
}

TEST_P(HostSearch, ARestoredOptimiserGoesOnWithTheSameBitsThroughRestarts) {
  for (const Method method : natural_methods) {
    const SearchSettings settings{
        .method = method, .adaptation_sampling = method == Method::xnes, .restarts = 2, .tolerance = 0.01};
    Optimiser straight(at_zero(7), settings, runtime());
    EXPECT_EQ(finish(straight, distance_from_ones), "converged") << name_of(method);
    EXPECT_EQ(straight.progress().population, 4 * 9);
    auto stopping = std::make_unique<Optimiser>(at_zero(7), settings, runtime());
    while (stopping->stop_reason().empty()) {
      generation(*stopping, distance_from_ones);
      const evolution::StateArrays state = stopping->save();
      stopping = std::make_unique<Optimiser>(at_zero(7), settings, runtime());
      stopping->restore(state);
    }
    EXPECT_EQ(stopping->mean(), straight.mean()) << name_of(method);
  }
}

INSTANTIATE_TEST_SUITE_P(On, Search, OnEachDevice::devices(), OnEachDevice::name);
INSTANTIATE_TEST_SUITE_P(On, HostSearch, testing::Values("cpu"), OnEachDevice::name);

}  // namespace
}  // namespace infogeo::test
