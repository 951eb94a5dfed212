// The typed topics, mean, Fisher blocks and search, on a CPU.

#include <gmock/gmock.h>

#include <cstdlib>
#include <random>
#include <thread>

#include "infogeo/infogeo.hpp"

namespace infogeo::test {
namespace {

auto refuses_with(const std::string& text) {
  return testing::ThrowsMessage<InputError>(testing::HasSubstr(text));
}

/// Each document has the words of one of three themes.
class TypedTopics : public testing::Test {
 protected:
  static constexpr Index documents = 60;
  static constexpr Index terms = 30;

  TypedTopics() {
    std::mt19937 random(3);
    for (int d = 0; d < documents; ++d) {
      for (int word = d % 3; word < terms; word += 3) {
        words.push_back(word);
        counts.push_back(static_cast<std::int32_t>(1 + random() % 40));
      }
      offsets.push_back(std::ssize(words));
    }
  }

  topics::Lda trained(int steps) const {
    topics::Lda lda(*device, {.terms = terms, .total_documents = documents, .topics = 5, .seed = 4});
    while (lda.steps() < steps) lda.update({offsets, words, counts});
    return lda;
  }

  std::unique_ptr<Device> device = open_cpu(2);
  std::vector<Index> offsets{0};
  std::vector<std::int32_t> words;
  std::vector<std::int32_t> counts;
};

TEST_F(TypedTopics, AreThoseOfTheCommandWholeOrSharded) {
  Session session;
  const Counts corpus{.offsets = offsets, .words = words, .counts = counts, .terms = terms};
  const File model = session
                         .run("lda train", {{"corpus", corpus},
                                            {"output", InMemory()},
                                            {"device", "cpu"},
                                            {"topics", 5},
                                            {"alpha", 0.2},
                                            {"eta", 0.01},
                                            {"seed", 4},
                                            {"start", "random"},
                                            {"batch", documents},
                                            {"epochs", 30}})
                         .files.at("output");
  const Result read = session.read(model);
  const std::span<const float> by_topic = read.arrays.at("lambda").values<float>();
  topics::Lda lda = trained(30);
  const std::vector<float> lambda = lda.lambda(0, terms);
  for (Index cell = 0; cell < terms * 5; ++cell)
    ASSERT_FLOAT_EQ(lambda[cell], by_topic[cell % 5 * terms + cell / 5]);

  const Result inferred = session.run(
      "topics infer", {{"model", model}, {"corpus", corpus}, {"output", InMemory()}, {"device", "cpu"}});
  const std::span<const float> theta = inferred.arrays.at("result").values<float>();
  EXPECT_THAT(lda.infer({offsets, words, counts}),
              testing::Pointwise(testing::FloatNear(1e-5F), std::vector(theta.begin(), theta.end())));

  setenv("INFOGEO_REPLICATED_CELLS", "0", 1);
  EXPECT_EQ(trained(30).lambda(0, terms), lambda);
  unsetenv("INFOGEO_REPLICATED_CELLS");
}

TEST_F(TypedTopics, GoOnFromTheirLambdaAndOutlastBadBatches) {
  topics::Lda lda = trained(0);
  EXPECT_THAT([&] { lda.infer({}); }, refuses_with("before the first update"));
  lda.restore(trained(3).lambda(0, terms), 3);
  const auto refuses = [&](std::array<std::int32_t, 2> two_words, std::int32_t count, Index end,
                           const char* text) {
    EXPECT_THAT([&] { lda.update({std::array<Index, 2>{0, end}, two_words, std::array{1, count}}); },
                refuses_with(text));
  };
  refuses({4, 4}, 1, 2, "do not rise");
  refuses({4, 30}, 1, 2, "outside 0 to 29");
  refuses({4, 5}, 0, 2, "count below 1");
  refuses({4, 5}, 1, 3, "entries 0 to 3, of 2");
  refuses({4, 5}, 1, 0, "no words");
  lda.update({offsets, words, counts});
  EXPECT_THAT(lda.lambda(7, terms),
              testing::Pointwise(testing::FloatNear(1e-3F), trained(4).lambda(7, terms)));
}

TEST(TypedMean, OfTwoMatricesLiesOnTheirGeodesicByTheirWeights) {
  const auto device = open_cpu(1);
  std::vector<double> a{2, 1, 1, 3, 5, -1, -1, 1, 9, 0, 0, 9};
  std::array<double, 4> mean{};
  const View<const double, 3> matrices{a.data(), {3, 2, 2}};
  const auto take = [&](const spd::MeanOptions& options) {
    return spd::mean<double>(*device, matrices, {mean.data(), {2, 2}}, options);
  };
  const spd::MeanResult result = take({.weights = std::array{3.0, 1.0, 0.0}});
  std::array<double, 3> to_mean{};
  double apart = 0;
  spd::distance<double>(*device, matrices, {mean.data(), {1, 2, 2}}, {to_mean.data(), {3}});
  spd::distance<double>(*device, matrices.slice(0, 1), matrices.slice(1, 1), {&apart, {1}});
  EXPECT_NEAR(to_mean[0], apart / 4, 1e-11);
  EXPECT_NEAR(to_mean[1], 3 * apart / 4, 1e-11);
  EXPECT_NEAR(result.variance, 3 * apart * apart / 16, 1e-11);

  EXPECT_THAT([&] { take({.weights = std::array{1.0}}); }, refuses_with("1 weights for 3"));
  EXPECT_THAT([&] { take({.weights = std::array{1.0, -1.0, 1.0}}); }, refuses_with("each weight"));
  EXPECT_THAT([&] { take({.weights = std::array{0.0, 0.0, 0.0}}); }, refuses_with("no matrix with a weight"));
  EXPECT_THAT([&] { take({.max_iterations = 2}); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("did not converge")));
  a[7] = -1;
  EXPECT_THAT([&] { take({}); }, refuses_with("a[1]"));
}

class TypedFisher : public testing::TestWithParam<fisher::Form> {
 protected:
  static constexpr Index rows = 7;
  static constexpr std::array layers{fisher::Layer{2, 3}, fisher::Layer{1, 4}};

  TypedFisher() {
    std::mt19937 random(1);
    for (std::size_t k = 0; k < 2; ++k) {
      std::generate_n(std::back_inserter(inputs[k]), rows * layers[k].inputs,
                      [&] { return random() % 9 - 4.0; });
      std::generate_n(std::back_inserter(deltas[k]), rows * layers[k].outputs,
                      [&] { return random() % 9 - 4.0; });
    }
  }

  void add(fisher::Assembly<double>& assembly, Index first, Index count) const {
    const auto some = [&](const std::vector<double>& all) {
      return View<const double, 2>{all.data(), {rows, std::ssize(all) / rows}}.slice(first, count);
    };
    assembly.add(std::array{some(inputs[0]), some(inputs[1])}, std::array{some(deltas[0]), some(deltas[1])});
  }

  /// One row's terms of all the results, end to end.
  std::vector<double> terms_of(Index row) const {
    std::vector<double> terms;
    std::vector<double> gradient;
    const auto outer = [](std::span<const double> x, std::span<const double> y, std::vector<double>& to) {
      for (const double first : x) {
        for (const double second : y) to.push_back(first * second);
      }
    };
    for (std::size_t k = 0; k < 2; ++k) {
      const auto a = std::span(inputs[k]).subspan(row * layers[k].inputs, layers[k].inputs);
      const auto d = std::span(deltas[k]).subspan(row * layers[k].outputs, layers[k].outputs);
      outer(d, a, gradient);
      const auto own = std::span(gradient).last(a.size() * d.size());
      if (GetParam() == fisher::Form::blocks) outer(own, own, terms);
      if (GetParam() == fisher::Form::diagonal)
        std::ranges::transform(own, own, std::back_inserter(terms), std::multiplies());
      if (GetParam() != fisher::Form::kronecker) continue;
      outer(a, a, terms);
      outer(d, d, terms);
    }
    if (GetParam() == fisher::Form::exact) outer(gradient, gradient, terms);
    return terms;
  }

  std::array<std::vector<double>, 2> inputs;
  std::array<std::vector<double>, 2> deltas;
};

TEST_P(TypedFisher, IsTheMeanOfItsRowsTermsAndStartsAfresh) {
  const auto device = open_cpu(2);
  fisher::Assembly<double> assembly(*device, GetParam(), layers);
  std::vector<double> found(terms_of(0).size());
  std::vector<View<double, 2>> out;
  double* next = found.data();
  for (const auto [height, width] : assembly.shapes())
    out.push_back({std::exchange(next, next + height * width), {height, width}});
  ASSERT_EQ(next, found.data() + found.size());

  add(assembly, 0, 3);
  add(assembly, 3, 0);
  add(assembly, 3, 4);
  EXPECT_EQ(assembly.finish(out), rows);
  std::vector<double> expected(found.size());
  for (Index row = 0; row < rows; ++row)
    std::ranges::transform(expected, terms_of(row), expected.begin(),
                           [](double sum, double term) { return sum + term / rows; });
  EXPECT_THAT(found, testing::Pointwise(testing::DoubleNear(1e-12), expected));

  EXPECT_THAT([&] { assembly.finish(out); }, refuses_with("no rows"));
  add(assembly, 2, 1);
  EXPECT_THAT([&] { assembly.finish({}); }, refuses_with("out has 0 matrices"));
  const std::array narrow{View<const double, 2>{found.data(), {1, 3}},
                          View<const double, 2>{found.data(), {1, 3}}};
  EXPECT_THAT([&] { assembly.add(narrow, narrow); },
              refuses_with("inputs[1] has the shape [1, 3], and needs [1, 4]"));
  assembly.finish(out);
  EXPECT_EQ(found, terms_of(2));
}

INSTANTIATE_TEST_SUITE_P(Forms, TypedFisher,
                         testing::Values(fisher::Form::kronecker, fisher::Form::blocks, fisher::Form::exact,
                                         fisher::Form::diagonal));

std::vector<double> best_of(Optimiser optimiser) {
  while (optimiser.stop_reason().empty()) {
    const View<const double, 2> x = optimiser.ask_on_device();
    std::vector<double> values(x.extents[0]);
    for (Index i = 0; i < x.extents[0]; ++i)
      values[i] = x[i][0] * x[i][0] + 9 * (x[i][1] - 2) * (x[i][1] - 2);
    optimiser.tell_on_device({values.data(), {x.extents[0]}});
  }
  return optimiser.best_x();
}

TEST(TypedSearch, HasTheBitsOfASessionsInEachOfTwoThreads) {
  Session session;
  const std::vector<double> expected = best_of({session,
                                                {{"dim", 2},
                                                 {"x0", 3},
                                                 {"sigma0", 0.5},
                                                 {"lower", 1},
                                                 {"method", "xnes"},
                                                 {"seed", 7},
                                                 {"device", "cpu"}}});
  EXPECT_THAT(expected, testing::Pointwise(testing::DoubleNear(1e-5), {1.0, 2.0}));
  const std::array devices{open_cpu(1), open_cpu(1)};
  const SearchOptions options{
      .start = {3, 3}, .sigma = {0.5}, .lower = {1}, .method = SearchMethod::xnes, .seed = 7};
  std::vector<double> of_other;
  std::jthread other([&] { of_other = best_of({*devices[1], options}); });
  EXPECT_EQ(best_of({*devices[0], options}), expected);
  other.join();
  EXPECT_EQ(of_other, expected);

  EXPECT_THAT([&] { Optimiser(*devices[0], {.start = {0, 0, 0}, .sigma = {1, 1}}); },
              refuses_with("'sigma' has 2 entries"));
  EXPECT_THAT([&] { Optimiser(*devices[0], {.start = {0}, .population = 1}); },
              refuses_with("population is 1"));
  EXPECT_THAT([&] { Optimiser(*devices[0], options).tell_on_device({}); }, refuses_with("0 values"));
}

}  // namespace
}  // namespace infogeo::test
