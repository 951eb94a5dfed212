#include "kernels/test_functions.hpp"

#include <gmock/gmock.h>
#include <zlib.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>
#include <sstream>

#include "kernels/core/buffer.hpp"
#include "kernels/core/error.hpp"
#include "kernels/test_functions/bbob.hpp"
#include "kernels/test_functions/bbob_random.hpp"
#include "tests/kernels/backend.hpp"

namespace infogeo::test {
namespace {

using Coordinates = std::vector<double>;

std::string bbob_name(int function, int instance) {
  return "bbob:" + std::to_string(function) + ":" + std::to_string(instance);
}

std::vector<std::string> every_function_name() {
  std::vector<std::string> names = classic_function_names();
  for (int function = 1; function <= bbob::functions; ++function) names.push_back(bbob_name(function, 2));
  return names;
}

Coordinates scattered_coordinates(Index count) {
  std::mt19937_64 random(count);
  Coordinates numbers(count);
  for (double& number : numbers) number = std::uniform_real_distribution(-5.5, 5.5)(random);
  return numbers;
}

Coordinates cosine_transform(const Coordinates& x) {
  const Index d = std::ssize(x);
  Coordinates z(d);
  for (Index i = 0; i < d; ++i)
    for (Index j = 0; j < d; ++j)
      z[i] += std::sqrt((i == 0 ? 1.0 : 2.0) / d) * std::cos(std::numbers::pi * i * (j + 0.5) / d) * x[j];
  return z;
}

double textbook_value(const std::string& name, Coordinates x) {
  if (name == "rotated-ellipsoid") x = cosine_transform(x);
  const Index d = std::ssize(x);
  double squares = 0;
  double graded = 0;
  double cosines = 0;
  double valley = 0;
  double product = 1;
  for (Index i = 0; i < d; ++i) {
    squares += x[i] * x[i];
    graded += std::pow(1e6, i / std::max(d - 1.0, 1.0)) * x[i] * x[i];
    cosines += std::cos(2 * std::numbers::pi * x[i]);
    product *= std::cos(x[i] / std::sqrt(i + 1));
    if (i > 0) valley += 100 * std::pow(x[i] - x[i - 1] * x[i - 1], 2) + std::pow(1 - x[i - 1], 2);
  }
  if (name == "sphere") return squares;
  if (name == "rosenbrock") return valley;
  if (name == "rastrigin") return 10 * (d - cosines) + squares;
  if (name == "griewank") return 1 + squares / 4000 - product;
  if (name == "cigar") return x[0] * x[0] + 1e6 * (squares - x[0] * x[0]);
  if (name == "discus") return squares + (1e6 - 1) * x[0] * x[0];
  if (name == "ackley")
    return 20 + std::numbers::e - 20 * std::exp(-0.2 * std::sqrt(squares / d)) - std::exp(cosines / d);
  return graded;
}

/// Schwefel's function is the one that looks back to the coordinate before.
double textbook_schwefel(const Coordinates& x, Index seed) {
  const Index d = std::ssize(x);
  const Coordinates sides = bbob::uniforms(d, seed);
  constexpr double peak = 4.2096874637;
  double sum = 418.9828872724339;
  double before = peak;
  for (Index i = 0; i < d; ++i) {
    const double mirrored = sides[i] < 0.5 ? -2 * x[i] : 2 * x[i];
    const double z =
        100 * (std::pow(10, 0.5 * i / (d - 1)) * (mirrored + 0.25 * (before - peak) - peak) + peak);
    sum += std::pow(std::max(0.0, std::abs(z) - 500), 2) - z * std::sin(std::sqrt(std::abs(z))) / d;
    before = mirrored;
  }
  return 0.01 * sum;
}

/// For instance 1.
Coordinates bbob_minimiser(int function, Index d) {
  const Index seed = 10'000 + (function == 4 || function == 18 ? function - 1 : function);
  Coordinates x = bbob::random_optimum(d, function == 12 ? seed + 1'000'000 : seed);
  const Coordinates uniform = bbob::uniforms(d, seed);
  const Coordinates normal = bbob::normals(d, seed);
  const LinearMap q = bbob::random_rotation(d, seed);
  for (Index i = 0; i < d; ++i) {
    if (function == 4 && i % 2 == 0) x[i] = std::abs(x[i]);
    if (function == 5) x[i] = std::copysign(5, x[i]);
    if (function == 8) x[i] *= 0.75;
    if (function == 20) x[i] = std::copysign(4.2096874637 / 2, uniform[i] - 0.5);
    if (function == 21 || function == 22) x[i] = (function == 21 ? 5 : 4.9) * (2 * uniform[i] - 1) * 0.8;
    if (function == 24) x[i] = std::copysign(1.25, normal[i]);
    if (function == 9 || function == 19) {
      x[i] = 0;
      for (Index k = 0; k < d; ++k) x[i] += 0.5 * q(k, i) / std::max(1.0, std::sqrt(d) / 8);
    }
  }
  return x;
}

/// Empty without the public data.
std::string coco_table() {
  const char* folder = std::getenv("INFOGEO_DATA");
  const std::string data = folder != nullptr ? folder : INFOGEO_SOURCE_DIR "/../shared/data";
  gzFile file = gzopen((data + "/bbob/coco_bbob_values.tsv.gz").c_str(), "rb");
  if (file == nullptr) return "";
  std::string text;
  char block[4096];
  for (int bytes = 0; (bytes = gzread(file, block, sizeof block)) > 0;) text.append(block, bytes);
  gzclose(file);
  return text;
}

class TestFunctionTest : public Backend {
 protected:
  static Coordinates values_on(Device& on, const TestProblem& problem, Index d,
                               std::span<const double> points) {
    const Buffer<double> on_device(on, points);
    const Buffer<double> results(on, std::ssize(points) / d);
    problem.function->evaluate(on_device.matrix(d), results.view().data);
    return results.to_host();
  }

  /// Less the optimum.
  double value_at(const std::string& name, const Coordinates& x) {
    const TestProblem problem = open_test_problem(name, std::ssize(x), device());
    return values_on(device(), problem, std::ssize(x), x)[0] - problem.optimum;
  }

  std::string refusal(const std::string& name, Index d) {
    try {
      open_test_problem(name, d, device());
    } catch (const InputError& error) {
      return error.what();
    }
    return "no error";
  }

  /// On three threads and on one, in a batch and alone.
  void expect_same_bits_alone(const std::string& name, Index d, Index count) {
    const Coordinates points = scattered_coordinates(count * d);
    const std::unique_ptr<Device> threaded = open(3);
    const Coordinates together = values_on(*threaded, open_test_problem(name, d, *threaded), d, points);
    const TestProblem problem = open_test_problem(name, d, device());
    for (const Index row : {Index{0}, count / 2, count - 1}) {
      EXPECT_EQ(values_on(device(), problem, d, std::span(points).subspan(row * d, d))[0], together[row])
          << name << " d=" << d << " row " << row;
    }
  }
};

TEST_P(TestFunctionTest, ClassicFunctionsMatchTheirTextbookForms) {
  for (const std::string& name : classic_function_names()) {
    for (const Index d : {1, 2, 7, 24, 64, 65, 1024, 1025, 4096, 4097, 33'001}) {
      if ((name == "rosenbrock" && d == 1) || (name == "rotated-ellipsoid" && d > 1025)) continue;
      const Coordinates x = scattered_coordinates(d);
      const double expected = textbook_value(name, x);
      EXPECT_NEAR(value_at(name, x), expected, 1e-12 * expected) << name << " d=" << d;
    }
  }
}

TEST_P(TestFunctionTest, SchwefelSeesItsNeighbourAcrossPieces) {
  const Coordinates x = scattered_coordinates(9000);
  const double expected = textbook_schwefel(x, 10'020);
  EXPECT_NEAR(value_at("bbob:20:1", x), expected, 1e-12 * expected);
}

TEST_P(TestFunctionTest, MinimisersGiveTheOptimum) {
  for (const std::string& name : classic_function_names())
    EXPECT_EQ(value_at(name, Coordinates(11, name == "rosenbrock" ? 1 : 0)), 0) << name;
  for (int function = 1; function <= bbob::functions; ++function) {
    for (const Index d : {2, 11, 70})
      EXPECT_NEAR(value_at(bbob_name(function, 1), bbob_minimiser(function, d)), 0, 1e-11)
          << function << " d=" << d;
  }
}

TEST_P(TestFunctionTest, BbobMatchesCocosOwnValues) {
  std::string text = coco_table();
  if (text.empty()) GTEST_SKIP() << "no bbob/coco_bbob_values.tsv.gz in $INFOGEO_DATA";
  std::ranges::replace(text, ',', ' ');
  std::istringstream table(text.substr(text.find('\n')));
  const int every = GetParam() == "cuda" ? 13 : 1;  // the emulator is slow
  int rows = 0;
  int function = 0;
  int instance = 0;
  Index d = 0;
  double expected = 0;
  while (table >> function >> instance >> d >> expected) {
    Coordinates x(d);
    for (double& coordinate : x) table >> coordinate;
    // Beyond 1e22, COCO itself differs between platforms.
    if (rows++ % every != 0 || std::abs(expected) > 1e22) continue;
    const TestProblem problem = open_test_problem(bbob_name(function, instance), d, device());
    EXPECT_NEAR(values_on(device(), problem, d, x)[0], expected, 1e-9 * std::max(1.0, std::abs(expected)))
        << bbob_name(function, instance) << " d=" << d;
  }
  EXPECT_EQ(rows, 4320);
}

TEST_P(TestFunctionTest, AValueDependsOnItsPointAlone) {
  for (const std::string& name : every_function_name()) expect_same_bits_alone(name, 5, 67);
  expect_same_bits_alone("rosenbrock", 100, 400);
  expect_same_bits_alone("bbob:15:1", 66, 70);
  for (const char* name : {"rosenbrock", "griewank", "bbob:20:1"}) expect_same_bits_alone(name, 8193, 5);
}

TEST_P(TestFunctionTest, NotANumberSpoilsItsOwnPointAlone) {
  constexpr Index d = 3;
  Coordinates points = scattered_coordinates(3 * d);
  points[d] = points[2 * d - 1] = NAN;
  for (const std::string& name : every_function_name()) {
    const Coordinates values = values_on(device(), open_test_problem(name, d, device()), d, points);
    EXPECT_TRUE(std::isfinite(values[0]) && std::isnan(values[1]) && std::isfinite(values[2])) << name;
  }
}

TEST_P(TestFunctionTest, FarPointsNeverLookGood) {
  for (const std::string& name : every_function_name()) {
    for (const double far : {1e6, 1e18, 1e200})
      EXPECT_FALSE(value_at(name, {far, -far, far}) < 1 && name != "bbob:5:2") << name << " at " << far;
  }
}

TEST_P(TestFunctionTest, AnEmptyBatchIsNoWork) {
  EXPECT_TRUE(values_on(device(), open_test_problem("bbob:15:1", 3, device()), 3, {}).empty());
}

TEST_P(TestFunctionTest, RefusesBadNamesAndDimensions) {
  using testing::HasSubstr;
  EXPECT_THAT(refusal("spere", 2), HasSubstr("no built-in function 'spere'\nChoose sphere, ellipsoid"));
  for (const char* name : {"bbob", "bbob:", "bbob:1", "bbob:1:", "bbob:0:1", "bbob:25:1", "bbob:1:0",
                           "bbob:1:-1", "bbob:1:100001", "bbob:1:1x", "bbob:1:1:1", "bbob:1:99999999999"})
    EXPECT_THAT(refusal(name, 2), HasSubstr("Write bbob:FUNCTION:INSTANCE")) << name;
  EXPECT_THAT(refusal("sphere", 0), HasSubstr("from 1 to 100000000"));
  EXPECT_THAT(refusal("rosenbrock", 1), HasSubstr("from 2 to"));
  EXPECT_THAT(refusal("bbob:1:1", 1), HasSubstr("from 2 to"));
  EXPECT_THAT(refusal("rotated-ellipsoid", 4097), HasSubstr("to 4096"));
  EXPECT_THAT(refusal("bbob:10:1", 1025), HasSubstr("to 1024"));
  EXPECT_EQ(refusal("bbob:21:100000", 2), "no error");
}

INSTANTIATE_TEST_SUITE_P(On, TestFunctionTest, testing::ValuesIn(Backend::all()), Backend::name);

TEST(TestFunctionCatalogue, GivesCustomaryStarts) {
  EXPECT_THAT(customary_start("sphere"), testing::FieldsAre(3, 2));
  EXPECT_THAT(customary_start("rosenbrock"), testing::FieldsAre(0, 0.5));
  EXPECT_THAT(customary_start("bbob:8:3"), testing::FieldsAre(0, 2));
  EXPECT_THROW(customary_start("bbob:25:1"), InputError);
}

TEST(TestFunctionCatalogue, DrawsCocosRandomNumbers) {
  const auto are = [](const Coordinates& expected) {
    return testing::Pointwise(testing::DoubleNear(1e-15), expected);
  };
  EXPECT_THAT(bbob::uniforms(3, 10001), are({0.5316335449608199, 0.3554052111485066, 0.4095678666651099}));
  EXPECT_THAT(bbob::normals(2, 10001), are({-0.9474704485589506, -0.08244698345807867}));
  EXPECT_THAT(bbob::random_optimum(3, 10001), are({0.2528, -1.1568, -0.724}));
  const LinearMap rotation = bbob::random_rotation(2, 1010010);
  EXPECT_THAT((Coordinates{rotation(0, 0), rotation(0, 1)}), are({0.9773319308815471, -0.21171276975975556}));
  EXPECT_EQ(bbob::recipe(1, 1, 2).optimum, 79.48);
}

}  // namespace
}  // namespace infogeo::test
