#include "kernels/policies.hpp"

#include <gmock/gmock.h>

#include <random>

#include "kernels/core/buffer.hpp"
#include "kernels/networks.hpp"
#include "tests/kernels/backend.hpp"

namespace infogeo::test {
namespace {

using testing::DoubleNear;
using testing::Pointwise;

/// Episodes with their logs, whose rows lie `horizon + 1` apart.
struct PlayedEpisodes {
  std::vector<EpisodeSummary> summaries;
  std::vector<double> observations;
  std::vector<double> actions;
  std::vector<double> rewards;
};

struct Match {
  std::vector<std::int32_t> widths;
  std::vector<double> policies;
  Index policy_count = 1;
  Index repeats = 1;
  int horizon = 1;
  bool is_greedy = true;
};

class PolicyKernelTest : public Backend {
 protected:
  PolicyKernels& kernels() { return device().policies(); }

  PlayedEpisodes play(const Match& match, const BuiltInWorld& world) {
    const Index items = match.policy_count * match.repeats;
    const Index rows = items * (match.horizon + 1);
    const Buffer<std::int32_t> widths(device(), match.widths);
    const Buffer<double> policies(device(), match.policies);
    const Buffer<double> offset(device(), std::vector<double>(match.widths[0], 0));
    const Buffer<double> scale(device(), std::vector<double>(match.widths[0], 1));
    const Buffer<double> torques(device(), std::vector<double>{-2, 2});
    const Buffer<EpisodeSummary> summaries(device(), items);
    const Buffer<double> observations(device(), std::vector<double>(rows * match.widths[0]));
    const Buffer<double> actions(device(), std::vector<double>(rows));
    const Buffer<double> rewards(device(), std::vector<double>(rows));
    Actor actor{widths.view().data, static_cast<int>(match.widths.size()) - 1, std::ranges::max(match.widths),
                offset.view().data, scale.view().data};
    if (std::holds_alternative<worlds::Pendulum>(world)) {
      actor.lower = torques.view().data;
      actor.upper = actor.lower + 1;
    }
    kernels().play({actor,
                    policies.matrix(std::ssize(match.policies) / match.policy_count),
                    match.is_greedy,
                    Random(5, RandomUse::episodes, 0),
                    0,
                    match.repeats,
                    match.horizon,
                    summaries.view().data,
                    {observations.view().data, actions.view().data, rewards.view().data}},
                   world);
    return {summaries.to_host(), observations.to_host(), actions.to_host(), rewards.to_host()};
  }
};

double output_of_one_hidden_layer(const double* weights, int hidden, const double* seen) {
  const double* last = weights + Index{4} * hidden;
  double sum = last[hidden];
  for (Index unit = 0; unit < hidden; ++unit) {
    const double* row = weights + 4 * unit;
    sum += last[unit] * std::tanh(row[0] * seen[0] + row[1] * seen[1] + row[2] * seen[2] + row[3]);
  }
  return sum;
}

TEST_P(PolicyKernelTest, NarrowAndWidePoliciesSwingThePendulum) {
  for (const int hidden : {3, 40}) {
    const Index size = 5 * hidden + 2;
    Match match{{3, hidden, 1}, std::vector<double>(3 * size), 3, 23, 6};
    std::mt19937 random(hidden);
    for (double& weight : match.policies) weight = std::normal_distribution(0.0, 0.4)(random);
    const PlayedEpisodes played = play(match, worlds::Pendulum());
    for (Index item = 0; item < 69; ++item) {
      double total = 0;
      for (Index row = 7 * item; row < 7 * item + 6; ++row) {
        const double* seen = &played.observations[3 * row];
        const double action = output_of_one_hidden_layer(&match.policies[item / 23 * size], hidden, seen);
        const double torque = std::clamp(2 * action, -2.0, 2.0);
        const double angle = std::atan2(seen[1], seen[0]);
        const double spin = std::clamp(seen[2] + 0.75 * seen[1] + 0.15 * torque, -8.0, 8.0);
        ASSERT_NEAR(played.actions[row], action, 1e-12);
        ASSERT_NEAR(seen[4], std::sin(angle + spin / 20), 1e-12);
        ASSERT_NEAR(seen[5], spin, 1e-12);
        total -= angle * angle + seen[2] * seen[2] / 10 + torque * torque / 1000;
      }
      EXPECT_NEAR(played.summaries[item].total_reward, total, 1e-11);
      EXPECT_EQ(played.observations[21 * item], played.observations[21 * (item % 23)]);
    }
  }
}

TEST_P(PolicyKernelTest, APoleThatIsPushedOneWayFallsAtTwelveDegrees) {
  const PlayedEpisodes played = play({{4, 2}, {0, 0, 0, 0, 0, 0, 0, 0, 0, 1}, 1, 70, 30}, worlds::CartPole());
  for (Index item = 0; item < 70; ++item) {
    const EpisodeSummary& episode = played.summaries[item];
    const double* last = &played.observations[4 * (31 * item + episode.length)];
    EXPECT_EQ(episode.is_terminal, 1);
    EXPECT_EQ(episode.total_reward, episode.length);
    EXPECT_LT(last[2], -0.20943);
    EXPECT_GT(last[-2], -0.20944);
  }
}

TEST_P(PolicyKernelTest, ActionsAndTransitionsHaveTheirProbabilities) {
  using Transition = worlds::Table::Transition;
  const Buffer<Index> firsts(device(), std::vector<Index>{0, 1, 3, 3, 3});
  const Buffer<Transition> transitions(device(), std::vector<Transition>{{1, 0, 1}, {0.25, 1, 1}, {1, 2, 1}});
  const Buffer<Index> starts(device(), std::vector<Index>{0});
  const PlayedEpisodes played =
      play({{2, 2}, {0, 0, 0, std::log(4), 0, 0}, 1, 4000, 3, false},
           worlds::Table{2, firsts.view().data, transitions.view().data, starts.view()});
  std::vector<double> shares(3);
  for (const EpisodeSummary& episode : played.summaries)
    shares.at(static_cast<std::size_t>(episode.total_reward)) += episode.length / 4000.0;
  EXPECT_THAT(shares, Pointwise(DoubleNear(0.03), {0.2, 0.2, 0.6}));
}

TEST_P(PolicyKernelTest, TracesStayWithinTheirEpisodes) {
  const Buffer<std::int32_t> firsts(device(), std::vector<std::int32_t>{0, 3, 4});
  for (const bool backwards : {false, true}) {
    const Buffer<double> values(device(), std::vector<double>{8, 4, 2, 7});
    kernels().for_each_cell(2,
                            steps::Traces{{{values.view().data, 4, 1}}, firsts.view().data, 0.5, backwards});
    EXPECT_EQ(values.to_host(),
              (backwards ? std::vector{10.5, 5.0, 2.0, 7.0} : std::vector{8.0, 8.0, 6.0, 7.0}));
  }
}

TEST_P(PolicyKernelTest, TheMetricIsTheCurvatureOfTheDivergence) {
  constexpr double step = 1e-4;
  const std::vector<double> direction{1, -2, 0.5};
  const Buffer<double> outputs(device(),
                               std::vector<double>{0.3, 1, -1, 0.3 + step, 1 - 2 * step, -1 + step / 2});
  const Buffer<double> log_sigmas(device(), std::vector<double>{0.2, -1, 0});
  for (const double* sigmas : std::array<const double*, 2>{nullptr, log_sigmas.view().data}) {
    const steps::Choices here{{outputs.view().data, 1, 3}, sigmas};
    const Buffer<double> change(device(), direction);
    const Buffer<double> divergence(device(), 1);
    kernels().for_each_cell(1, steps::TimesMetric{here, as_row(change.view())});
    kernels().for_each_cell(
        1, steps::Divergence{here, {{outputs.view().data + 3, 1, 3}, sigmas}, divergence.view().data});
    const std::vector<double> image = change.to_host();
    const double curvature = image[0] - 2 * image[1] + image[2] / 2;
    EXPECT_NEAR(2 * divergence.to_host()[0] / (step * step) / curvature, 1, 1e-3);
    EXPECT_NEAR(curvature, sigmas == nullptr ? 2.0020 : std::exp(-0.4) + 4 * std::exp(2) + 0.25, 1e-3);
  }
}

INSTANTIATE_TEST_SUITE_P(On, PolicyKernelTest, testing::ValuesIn(Backend::all()), Backend::name);

}  // namespace
}  // namespace infogeo::test
