// The mathematics of training, against the reference network.

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "engine/networks/detail/trainer.hpp"
#include "engine/networks/experimental/methods.hpp"
#include "tests/reference/network.hpp"
#include "tests/support/geometry.hpp"

namespace infogeo::test {
namespace {

using networks::Architecture;
using networks::LearningSettings;
using networks::Optimizer;
using Numbers = std::vector<double>;
using Table = std::vector<Numbers>;

/// Given examples and weights, and all that trains on them in one batch.
struct Lesson {
  Lesson(const Architecture& architecture, const std::vector<float>& weights, const Table& inputs,
         const Numbers& targets, const LearningSettings& chosen, Runtime& runtime)
      : model{architecture, {.output = {{}, Numbers(architecture.widths.back(), 1)}}, weights},
        settings(chosen),
        examples(std::ssize(inputs), architecture, runtime),
        curriculum(std::ssize(inputs), 0, std::ssize(inputs), 0) {
    std::vector<float> values;
    for (const Numbers& input : inputs) {
      values.insert(values.end(), input.begin(), input.end());
      values.push_back(1);
    }
    runtime.device().write(examples.inputs().data, values.data(), values.size() * sizeof(float));
    values.assign(targets.begin(), targets.end());
    runtime.device().write(examples.targets().data, values.data(), values.size() * sizeof(float));
    settings.schedule = networks::Schedule::constant;
    settings.complete(architecture, std::ssize(inputs));
    curriculum.extend_to(1000);
    trainer.emplace(model, settings, examples, curriculum, runtime);
  }

  networks::Learner& learner() { return trainer->learner(); }
  /// The gradient, and the sums of losses and errors.
  Numbers gradient_at(const std::vector<float>& parameters) {
    Device& device = learner().runtime().device();
    const networks::DeviceVector out(device, learner().size() + 2);
    device.write(learner().parameters().data(), parameters.data(), parameters.size() * sizeof(float));
    learner().begin(0, examples.take(curriculum.batch(0)));
    learner().find_gradient(learner().parameters().data(), out.data());
    const std::vector<float> values = out.to_host();
    return {values.begin(), values.end()};
  }
  reference::Network network() {
    const Architecture& architecture = model.architecture;
    const networks::DeviceVector out(learner().runtime().device(), architecture.parameters());
    learner().copy_weights(out.data());
    trainer->unwhiten(out.data());
    const std::vector<float> weights = out.to_host();
    return {architecture.widths,
            architecture.activation,
            architecture.likelihood,
            {weights.begin(), weights.end()}};
  }

  networks::Model model;
  LearningSettings settings;
  networks::Examples examples;
  networks::Curriculum curriculum;
  std::optional<networks::Trainer> trainer;
};

class Learning : public OnEachDevice {
 protected:
  Runtime& runtime() {
    if (is_emulated()) setenv("INFOGEO_CUDA_MODULE", INFOGEO_TEST_MODULES "/libinfogeo_cuda_emulated.so", 1);
    return runtime_ ? *runtime_
                    : runtime_.emplace(
                          ranks_, RuntimeSettings{is_emulated() ? DeviceChoice::cuda : DeviceChoice::cpu, 1,
                                                  0, true});
  }

  /// With columns of mean 0.
  Table random_table(Index rows, Index columns) {
    Table table(rows, Numbers(columns));
    for (Index j = 0; j < columns; ++j) {
      double sum = 0;
      for (Numbers& row : table) sum += row[j] = 4 * random_.uniform();
      for (Numbers& row : table) row[j] -= sum / static_cast<double>(rows);
    }
    return table;
  }
  static Numbers classes_of(const Table& inputs) {
    Numbers classes;
    for (const Numbers& x : inputs) classes.push_back(x[0] * x[1] > 0 ? 1 : 0);
    return classes;
  }
  static Numbers outputs_of(const reference::Network& network, const Table& inputs) {
    Numbers all;
    for (const Numbers& input : inputs) std::ranges::copy(network.logits(input), std::back_inserter(all));
    return all;
  }
  static auto near(double tolerance, const Numbers& values) {
    return testing::Pointwise(testing::DoubleNear(tolerance), values);
  }

 private:
  Ranks ranks_;
  std::optional<Runtime> runtime_;
  Random random_{5, RandomUse::planted_matrices, 0};
};

TEST_P(Learning, GradientsAreFiniteDifferencesAndFisherProductsTheHessianOfTheDivergence) {
  for (const Activation activation : {Activation::relu, Activation::tanh, Activation::sigmoid}) {
    for (const Likelihood likelihood : {Likelihood::softmax, Likelihood::bernoulli, Likelihood::gaussian}) {
      const Architecture architecture{{2, 3, 3, 2}, activation, likelihood};
      const Index n = architecture.parameters();
      const Table inputs = random_table(4, 2);
      const Table vectors = random_table(3, n);
      const std::vector<float> weights(vectors[0].begin(), vectors[0].end());
      Lesson lesson(architecture, weights, inputs,
                    likelihood == Likelihood::softmax ? Numbers(4, 1) : Numbers{0, 1, 0, 1, 0, 1, 0, 1},
                    {.optimizer = Optimizer::sgd}, runtime());
      const reference::Network network = lesson.network();
      Numbers expected(n + 1);
      for (const Numbers& input : inputs) {
        const Numbers slopes = network.gradient(input, {0, 1});
        for (Index i = 0; i < n; ++i) expected[i] += slopes[i] / 4;
        expected[n] += network.loss(input, {0, 1});
      }
      Numbers found = lesson.gradient_at(weights);
      found.pop_back();
      EXPECT_NEAR(found[n], expected[n], 1e-5 * expected[n]);
      expected[n] = found[n];
      EXPECT_THAT(found, near(5e-5, expected));

      const Buffer<float> direction(runtime().device(),
                                    std::vector<float>(vectors[1].begin(), vectors[1].end()));
      const networks::DeviceVector product(runtime().device(), n);
      lesson.learner().multiply_by_fisher(direction.view().data, product.data());
      const Numbers hessian = network.divergence_hessian(inputs);
      const std::vector<float> values = product.to_host();
      for (Index i = 0; i < n; ++i) {
        const double value = std::inner_product(vectors[1].begin(), vectors[1].end(), &hessian[i * n], 0.0);
        EXPECT_NEAR(values[i], value, 5e-5 * (1 + std::abs(value)));
      }
    }
  }
}

TEST_P(Learning, BatchNormalisationHasItsLossesSlopesAndFoldsIntoTheWeights) {
  const Architecture architecture{{2, 3, 2, 2}, Activation::tanh, Likelihood::softmax};
  const Table inputs = random_table(8, 2);
  const Numbers classes = classes_of(inputs);
  Lesson lesson(architecture, networks::initial_weights(architecture, 1), inputs, classes,
                {.optimizer = Optimizer::sgd, .batch_norm = true}, runtime());
  const Index n = lesson.learner().size();
  const Numbers drawn = random_table(2, n)[0];
  const std::vector<float> parameters(drawn.begin(), drawn.end());
  const Numbers gradient = lesson.gradient_at(parameters);

  const reference::Network folded = lesson.network();
  double loss = 0;
  for (int k = 0; k < 8; ++k) loss += folded.loss(inputs[k], {1 - classes[k], classes[k]});
  EXPECT_NEAR(loss, gradient[n], 1e-4);
  for (Index i = 0; i < n; ++i) {
    std::vector<float> moved = parameters;
    moved[i] += 0.002F;
    const double above = lesson.gradient_at(moved)[n];
    moved[i] -= 0.004F;
    EXPECT_NEAR(gradient[i], (above - lesson.gradient_at(moved)[n]) / 0.004 / 8, 3e-4) << i;
  }
}

TEST_P(Learning, NaturalStepsDoNotDependOnAnAffineChangeOfInputsAsDampingVanishes) {
  const Architecture architecture{{2, 4, 2}, Activation::tanh, Likelihood::softmax};
  const Table inputs = random_table(32, 2);
  Table changed;  // a shift is taken out with the mean, before the trainer sees it
  for (const Numbers& x : inputs) changed.push_back({2 * x[0] + 3 * x[1], x[0] - 0.5 * x[1]});

  const auto outputs_after_steps = [&](const LearningSettings& settings, bool change) {
    const Table& table = change ? changed : inputs;
    std::vector<float> weights = networks::initial_weights(architecture, 2);
    for (float& weight : weights) weight *= 3;  // or the hidden units would be all but dependent
    Lesson lesson(architecture, weights, table, classes_of(inputs), settings, runtime());
    lesson.trainer->prepare(false);
    // Both start as the same function. The first layer is the weights times the features' factor.
    const networks::StateArrays state = lesson.trainer->state().save();
    const std::vector<float> lower =
        settings.is_natural() ? state.at("feature_factor") : std::vector<float>{1, 0, 0, 1};
    for (float* w = weights.data(); w < weights.data() + 12; w += 3) {
      if (change) std::tie(w[0], w[1]) = std::pair(w[0] / 8 + w[1] / 4, 0.75F * w[0] - w[1] / 2);
      std::tie(w[0], w[1]) = std::pair(w[0] * lower[0] + w[1] * lower[2], w[1] * lower[3]);
    }
    lesson.gradient_at(weights);
    for (Index step = 0; step < 2; ++step) lesson.trainer->step(step);
    const reference::Network network = lesson.network();
    Numbers probabilities;
    for (const Numbers& input : table) probabilities.push_back(network.means(input)[0]);
    return probabilities;
  };
  const auto gap = [&](const LearningSettings& settings) {
    const Numbers plain = outputs_after_steps(settings, false);
    const Numbers other = outputs_after_steps(settings, true);
    double largest = 0;
    for (std::size_t k = 0; k < plain.size(); ++k) largest = std::max(largest, std::abs(plain[k] - other[k]));
    return largest;
  };
  EXPECT_GT(gap({.optimizer = Optimizer::sgd, .rate = 0.2}), 0.1);
  for (LearningSettings settings : {LearningSettings{Optimizer::kfac},
                                    {Optimizer::prong},
                                    {.optimizer = Optimizer::hessian_free, .iterations = 3}}) {
    settings.damping = 1e-1;
    const double damped = gap(settings);
    EXPECT_GT(damped, 1e-4) << name_of(settings.optimizer);
    settings.damping = 1e-5;
    EXPECT_LT(gap(settings), damped / 30) << name_of(settings.optimizer);
  }
}

TEST_P(Learning, AnUndampedStepSolvesLeastSquares) {
  const Architecture architecture{{3, 1}, Activation::relu, Likelihood::gaussian};
  Table inputs = random_table(20, 3);
  Numbers targets;
  for (Numbers& x : inputs) {
    x[1] += 3 * x[0];
    targets.push_back(2 * x[0] - x[1] + 0.5 * x[2] + 4);
  }
  for (const Optimizer optimizer : {Optimizer::hessian_free, Optimizer::krylov, Optimizer::natural_cg}) {
    Lesson lesson(architecture, {0, 0, 0, 0}, inputs, targets,
                  {.optimizer = optimizer, .rate = 1, .damping = 1e-9, .trust = 1e9}, runtime());
    lesson.trainer->step(0);  // not whitened, so that the solver has work
    const std::vector<float> weights = lesson.learner().parameters().to_host();
    EXPECT_THAT(Numbers(weights.begin(), weights.end()), near(1e-3, {2, -1, 0.5, 4})) << name_of(optimizer);
  }
}

TEST_P(Learning, AKroneckerStepKeepsToItsDivergence) {
  const Architecture architecture{{2, 1}, Activation::relu, Likelihood::gaussian};
  const Table inputs = random_table(500, 2);
  Lesson lesson(architecture, {0, 0, 0}, inputs, Numbers(500, 1e7), {.damping = 1e-6, .trust = 0.01},
                runtime());
  lesson.trainer->prepare(false);
  lesson.trainer->step(0);
  const Numbers outputs = outputs_of(lesson.network(), inputs);
  EXPECT_NEAR(std::inner_product(outputs.begin(), outputs.end(), outputs.begin(), 0.0) / 500 / 2, 0.01,
              0.002);
}

TEST_P(Learning, SoDoesOneOnMoreFeaturesThanAreWhitened) {
  const Architecture architecture{{8193, 1}, Activation::relu, Likelihood::gaussian};
  const Table inputs = {Numbers(8193, 1), Numbers(8193, -1)};
  Lesson lesson(architecture, std::vector<float>(8194), inputs, {1e7, -1e7}, {.damping = 1e-6, .trust = 0.01},
                runtime());
  lesson.trainer->prepare(false);
  lesson.trainer->step(0);
  // The output factor, whose truth is 1, comes from two draws.
  const double drawn = lesson.trainer->state().save().at("factors")[0];
  EXPECT_NEAR(drawn * std::pow(outputs_of(lesson.network(), inputs)[0], 2) / 2, 0.01, 1e-4);
}

TEST_P(Learning, WhiteningLeavesTheOutputsAndMakesALayersInputsWhite) {
  const Architecture architecture{{2, 2, 3, 2}, Activation::sigmoid, Likelihood::softmax};
  const Table inputs = random_table(50, 2);
  Lesson lesson(architecture, networks::initial_weights(architecture, 3), inputs, classes_of(inputs),
                {.optimizer = Optimizer::prong, .rate = 1e-12, .damping = 1e-7}, runtime());
  lesson.trainer->prepare(false);
  const Numbers before = outputs_of(lesson.network(), inputs);
  for (Index step = 0; step < 3; ++step) lesson.trainer->step(step);
  reference::Network network = lesson.network();
  EXPECT_THAT(outputs_of(network, inputs), near(1e-5, before));

  const networks::StateArrays state = lesson.trainer->state().save();
  EXPECT_NE(state.at("whitened_weights"), state.at("parameters"));
  network.widths = {2, 2, 2};
  std::copy_n(state.at("whiteners").begin(), 6, network.weights.begin() + 6);
  Numbers moments(5);
  for (const Numbers& input : inputs) {
    const Numbers h = network.logits(input);
    const Numbers terms = {h[0], h[1], h[0] * h[0], h[0] * h[1], h[1] * h[1]};
    for (int k = 0; k < 5; ++k) moments[k] += terms[k] / 50;
  }
  EXPECT_THAT(moments, near(2e-3, {0, 0, 1, 0, 1}));
}

TEST_P(Learning, DeadLayersGiveFiniteSteps) {
  const Architecture architecture{{2, 3, 3, 2}, Activation::relu, Likelihood::softmax};
  std::vector<float> weights = networks::initial_weights(architecture, 4);
  for (const int bias : {2, 5, 8}) weights[bias] = -100;
  const Table inputs = random_table(8, 2);
  for (const Optimizer optimizer : {Optimizer::kfac, Optimizer::prong, Optimizer::hessian_free,
                                    Optimizer::krylov, Optimizer::natural_cg, Optimizer::adam}) {
    Lesson lesson(architecture, weights, inputs, Numbers(8, 1), {.optimizer = optimizer}, runtime());
    lesson.trainer->prepare(false);
    for (Index step = 0; step < 3; ++step) lesson.trainer->step(step);
    const reference::Network network = lesson.network();
    EXPECT_THAT(network.weights, testing::Each(testing::DoubleNear(0, 101))) << name_of(optimizer);
    EXPECT_GT(network.means(inputs[0])[1], 0.5) << name_of(optimizer);
  }
}

INSTANTIATE_TEST_SUITE_P(On, Learning, OnEachDevice::devices(), OnEachDevice::name);

TEST(Curriculum, EachEpochTakesEveryTrainingExampleOnceAndEachSegmentStartsTheRateAnew) {
  networks::Curriculum curriculum(13, 3, 4, 0);
  curriculum.extend_to(2);
  curriculum.extend_to(6);
  for (const Index first : {0, 3}) {
    std::vector<std::int32_t> seen = curriculum.validation();
    for (Index step = first; step < first + 3; ++step)
      std::ranges::copy(curriculum.batch(step), std::back_inserter(seen));
    EXPECT_THAT(seen, testing::UnorderedElementsAreArray(networks::all_rows(13)));
  }
  EXPECT_EQ(curriculum.examples_before(4), 13);
  for (const auto& [step, share] : {std::pair{0, 1.0}, {3, 0.5}, {6, 1.0}, {12, 0.5}})
    EXPECT_NEAR(curriculum.cosine(step), share, 1e-15);
}

/// Where a jump of five steps leads from the end of (a^t, b^t), for t = 0 to 10.
Numbers after_jump(double a, double b, Index rank) {
  const auto difference = [](double base, int t) { return std::pow(base, t + 1) - std::pow(base, t); };
  Numbers gram;
  for (int s = 0; s < 10; ++s) {
    for (int t = 0; t < 10; ++t)
      gram.push_back(difference(a, s) * difference(a, t) + difference(b, s) * difference(b, t));
  }
  const Numbers mix = networks::predicted_jump(gram, 10, rank, 5);
  Numbers point = {std::pow(a, 10), std::pow(b, 10)};
  for (int t = 0; t < 10; ++t)
    point = {point[0] + mix[t] * difference(a, t), point[1] + mix[t] * difference(b, t)};
  return point;
}

TEST(Acceleration, AJumpLandsOnTheLinearSystemsPathAndNeverGrows) {
  for (const Index rank : {2, 3}) {
    EXPECT_NEAR(after_jump(0.9, 0.7, rank)[0], 0.205891132095, 1e-11);
    EXPECT_NEAR(after_jump(0.9, 0.7, rank)[1], 0.00474756150994, 1e-11);
  }
  EXPECT_NEAR(after_jump(2, 1, 3)[0], 1024 + 5 * 512, 1e-6);
  EXPECT_EQ(after_jump(1, 1, 3), (Numbers{1, 1}));
}

}  // namespace
}  // namespace infogeo::test
