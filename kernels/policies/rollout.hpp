#pragma once

#include "kernels/policies/actor.hpp"

namespace infogeo {

struct EpisodeSummary {
  double total_reward = 0;
  std::int32_t length = 0;
  std::int32_t is_terminal = 0;
};

/// Each episode has `horizon + 1` rows, of which it fills its length, and one more of the observations.
struct EpisodeLog {
  double* observations = nullptr;  // null if no log is kept
  double* actions = nullptr;       // a number, or the policy's draws before `to_world`
  double* rewards = nullptr;
};

/// Item i is episode `first + i % repeats` of the stream, under policy `i / repeats`.
struct Rollout {
  Actor actor;
  View<const double, 2> policies;  // a row each
  bool is_greedy;
  Random stream;
  Index first;
  Index repeats;
  int horizon;
  EpisodeSummary* summaries;
  EpisodeLog log;

  constexpr Index items() const { return policies.extents[0] * repeats; }
  constexpr Index episode(Index item) const { return first + item % repeats; }
  /// The numbers that `play` needs.
  constexpr Index room() const { return actor.room() + actor.widest; }

  /// Every lane keeps its own copy of the world.
  template <class World, class Lanes>
  INFOGEO_HOST_DEVICE void play(Index item, World& world, worlds::Numbers room, Lanes lanes) const {
    const int draws = actor.is_discrete() ? 1 : actor.outputs();
    const int observations = actor.widths[0];
    const worlds::Numbers action = room.from(actor.room());
    const bool logs = log.observations != nullptr;
    const Index number = episode(item);
    const double* policy = policies[item / repeats];
    world.reset(stream.block_of(number, 0));
    EpisodeSummary summary;
    bool is_over = false;
    for (Index row = item * (horizon + 1);; ++row) {
      for (int j = lanes.first(); logs && j < observations; j += Lanes::count)
        log.observations[row * observations + j] = world.observation(j);
      if (is_over) break;

      const double* weights = policy;
      const worlds::Numbers outputs = actor.evaluate(world, weights, room, lanes);
      const std::uint32_t place = 1 + static_cast<std::uint32_t>(summary.length) * draws;
      const RandomBlock shared = stream.block_of(number, place);
      for (int j = lanes.first(); j < draws; j += Lanes::count) {
        const double drawn =
            choose(outputs, weights, j, j == 0 ? shared : stream.block_of(number, place + j));
        action[j] = actor.is_discrete() ? drawn : actor.to_world(drawn, j);
        if (logs) log.actions[row * draws + j] = drawn;
      }
      lanes.meet();

      const worlds::Outcome outcome = world.step(action, shared[2]);
      if (logs && lanes.first() == 0) log.rewards[row] = outcome.reward;
      summary = {summary.total_reward + outcome.reward, summary.length + 1, outcome.is_terminal};
      is_over = outcome.is_terminal || outcome.is_cut_short || summary.length == horizon;
    }
    if (lanes.first() == 0) summaries[item] = summary;
  }

  INFOGEO_HOST_DEVICE double choose(worlds::Numbers outputs, const double* log_sigmas, int j,
                                    RandomBlock bits) const {
    if (actor.is_discrete()) return is_greedy ? actor.likeliest(outputs) : actor.draw(outputs, bits[0]);
    if (is_greedy) return outputs[j];
    const double normal = std::sqrt(-2 * std::log(worlds::unit(bits[0]))) *
                          worlds::cosine(worlds::centred(bits[1], std::numbers::pi));
    return outputs[j] + std::exp(log_sigmas[j]) * normal;
  }
};

}  // namespace infogeo
