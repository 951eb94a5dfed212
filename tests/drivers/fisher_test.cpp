#include <fmt/format.h>

#include "tests/support/networks.hpp"

namespace infogeo::test {
namespace {

class Fisher : public OnEachDevice {
 protected:
  using Numbers = std::vector<double>;

  void SetUp() override {
    OnEachDevice::SetUp();
    save_array("x.h5", {0.5, -1, 1.5, 0.25, -0.75, 2}, {3, 2});
  }

  static reference::Network small_network(Activation activation, Likelihood likelihood) {
    reference::Network network{{2, 3, 2}, activation, likelihood};
    for (int k = 0; k < 17; ++k) network.weights.push_back((k * 7 % 17 - 8.25) / 8);
    save_network("net.h5", network);
    return network;
  }
  static nlohmann::json fisher(const std::string& flags, int ranks = 1) {
    return succeed(command("net fisher net.h5 x.h5 " + flags, ranks));
  }
  static Numbers stored(const std::string& name) { return load_values("out.h5:/" + name); }
  static auto near(const Numbers& values, double tolerance = 1e-6) {
    return testing::Pointwise(testing::DoubleNear(tolerance), values);
  }
  static Numbers square_within(const Numbers& matrix, int first, int order) {
    Numbers part;
    for (int cell = 0; cell < order * order; ++cell)
      part.push_back(matrix[(first + cell / order) * 17 + first + cell % order]);
    return part;
  }

  const std::vector<Numbers> inputs = {{0.5, -1}, {1.5, 0.25}, {-0.75, 2}};
};

TEST_P(Fisher, EveryFormIsPartOfTheHessianOfTheDivergence) {
  for (const auto& [activation, likelihood] : {std::pair{Activation::tanh, Likelihood::softmax},
                                               {Activation::relu, Likelihood::bernoulli},
                                               {Activation::sigmoid, Likelihood::gaussian}}) {
    const Numbers hessian = small_network(activation, likelihood).divergence_hessian(inputs);
    fisher("--form exact");
    EXPECT_THAT(stored("fisher"), near(hessian));
    fisher("--form blocks --precision f32");
    EXPECT_THAT(stored("layers/0/block"), near(square_within(hessian, 0, 9)));
    EXPECT_THAT(stored("layers/1/block"), near(square_within(hessian, 9, 8)));
    fisher("--form diagonal --damping 1");
    for (int i = 0; i < 8; ++i) {
      EXPECT_NEAR(stored("layers/1/diagonal")[i], hessian[(9 + i) * 18], 1e-6);
      EXPECT_NEAR(stored("layers/0/diagonal_inverse")[i], 1 / (1 + hessian[i * 18]), 1e-6);
    }
  }
}

TEST_P(Fisher, OneExamplesBlockIsTheProductOfItsFactors) {
  const Numbers hessian =
      small_network(Activation::tanh, Likelihood::softmax).divergence_hessian({inputs[0]});
  save_array("x.h5", inputs[0], {1, 2});
  fisher("");
  const Numbers a = stored("layers/0/input_factor");
  const Numbers g = stored("layers/0/output_factor");
  for (int i = 0; i < 9; ++i) {
    for (int j = 0; j < 9; ++j)
      EXPECT_NEAR(g[i / 3 * 3 + j / 3] * a[i % 3 * 3 + j % 3], hessian[i * 17 + j], 1e-6);
  }
}

// Pistone (2017) has S(w x - w0), so its mixed term has the other sign. The logistic's slope at 0 is 1/4.
TEST_P(Fisher, APerceptronsIsItsClosedForm) {
  save_network("net.h5", {{1, 1, 1}, Activation::sigmoid, Likelihood::gaussian, {0, 0, 1, 0}});
  save_array("x.h5", {0, 2});  // a mean of 1 and a variance of 1
  const nlohmann::json block = fisher("--form blocks --damping 0.0625")["matrices"]["layers/0/block"];
  EXPECT_THAT(stored("layers/0/block"), near({0.125, 0.0625, 0.0625, 0.0625}, 1e-15));
  EXPECT_THAT(stored("layers/0/block_inverse"), near({6.4, -3.2, -3.2, 9.6}, 1e-12));
  const double root = std::sqrt(5.0);
  EXPECT_THAT(stored("layers/0/block_eigenvalues"), near({(3 + root) / 32, (3 - root) / 32}, 1e-15));
  EXPECT_NEAR(block["condition"], (3 + root) / (3 - root), 1e-12);
  EXPECT_EQ(block["rank"], 2);
}

TEST_P(Fisher, TheEmpiricalOneIsTheMeanOuterProductOfGradients) {
  const reference::Network network = small_network(Activation::tanh, Likelihood::softmax);
  write_file("y.csv", "1\n1\n1\n");
  Numbers expected(17 * 17);
  for (const Numbers& input : inputs) {
    const Numbers g = network.gradient(input, {0, 1});
    for (int cell = 0; cell < 17 * 17; ++cell) expected[cell] += g[cell / 17] * g[cell % 17] / 3;
  }
  EXPECT_EQ(fisher("--form exact --kind empirical --labels y.csv")["matrices"]["fisher"]["rank"], 3);
  EXPECT_THAT(stored("fisher"), near(expected));
}

TEST_P(Fisher, SamplingNearsTheTrueOneAndRanksChangeOnlyRounding) {
  small_network(Activation::tanh, Likelihood::softmax);
  fisher("", 4);  // more ranks than examples
  const Numbers truth = stored("layers/0/output_factor");
  Numbers repeated;
  for (int k = 0; k < 3000; ++k) std::ranges::copy(inputs[k % 3], std::back_inserter(repeated));
  save_array("x.h5", repeated, {3000, 2});
  const auto results = [&](int ranks) {
    fisher("--kind sampled --damping 0.01", ranks);
    Numbers all = stored("layers/0/output_factor");
    for (const char* name :
         {"0/input_factor_inverse", "1/output_factor_inverse", "1/input_factor_eigenvalues"})
      std::ranges::copy(stored(std::string("layers/") + name), std::back_inserter(all));
    return all;
  };
  const Numbers one = results(1);
  EXPECT_THAT(stored("layers/0/output_factor"), near(truth, 0.1 * std::ranges::max(truth)));
  EXPECT_THAT(results(3), near(one, 1e-10));
}

TEST_P(Fisher, AnotherModelsArraysGiveFactorsAndTheirInverses) {
  save_array("a.h5", {1, 3}, {2, 1});
  save_array("g.h5", {2, 0, 0, 4}, {2, 2});
  succeed(command("net assemble a.h5 g.h5 --damping 0.6", 2));
  EXPECT_THAT(stored("layers/0/input_factor"), near({5, 2, 2, 1}));
  EXPECT_THAT(stored("layers/0/output_factor"), near({2, 0, 0, 8}));
  // The mean eigenvalues are 3 and 5, so the dampings are 0.6 and 1.
  EXPECT_THAT(stored("layers/0/output_factor_inverse"), near({1.0 / 3, 0, 0, 1.0 / 9}));
  EXPECT_THAT(stored("layers/0/input_factor_inverse"), near({1.6 / 4.96, -2 / 4.96, -2 / 4.96, 5.6 / 4.96}));
  succeed(command("net assemble a.h5 g.h5 a.h5 a.h5 --form exact --no-bias"));
  EXPECT_THAT(stored("fisher"), near({2, 0, 1, 0, 72, 54, 1, 54, 41}));
}

TEST_P(Fisher, MistakesAreNamed) {
  small_network(Activation::tanh, Likelihood::softmax);
  save_array("short.h5", {1, NAN}, {2, 1});
  save_array("wide.h5", Numbers(400, 1), {2, 200});
  save_array("huge.h5", {1e30, 1}, {2, 1});
  expect_refusal(command("net fisher net.h5 x.h5 --kind empirical"), {"needs --labels"});
  expect_refusal(command("net fisher net.h5 wide.h5"), {"200 values", "2 features"});
  expect_refusal(command("net fisher x.h5 x.h5"), {"not a network"});
  expect_refusal(command("net assemble x.h5"), {"1 arrays"});
  expect_refusal(command("net assemble x.h5 short.h5"), {"has 2 rows", "has 3"});
  expect_refusal(command("net assemble wide.h5 short.h5"), {"short.h5", "[1] has nan"});
  expect_refusal(command("net assemble wide.h5 wide.h5 --form blocks"), {"40200 rows", "kronecker"});
  expect_refusal(command("net assemble wide.h5 wide.h5 --damping 1e-200"), {"singular", "--damping"});
  expect_refusal(command("net assemble huge.h5 huge.h5 --precision f32"), {"overflows", "f64"});
}

INSTANTIATE_TEST_SUITE_P(On, Fisher, OnEachDevice::devices(), OnEachDevice::name);

}  // namespace
}  // namespace infogeo::test
