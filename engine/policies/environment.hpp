#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace infogeo {

/// A program's own environment, in Gymnasium's terms. It plays one episode at a time.
struct Environment {
  struct Step {
    std::vector<double> observation;
    double reward = 0;
    bool terminated = false;
    bool truncated = false;
  };

  /// The numbers in an observation.
  std::int64_t observations = 0;
  /// How many discrete actions there are. An action is then one number, from 0.
  std::int64_t actions = 0;
  /// Or else the bounds of each number in a continuous action, which may be infinite.
  std::vector<double> lower;
  std::vector<double> upper;
  /// The most steps in an episode, or 0 if it has no limit of its own.
  std::int64_t horizon = 0;

  /// Gives the first observation. All that is random in the episode should follow from the seed.
  std::function<std::vector<double>(std::uint32_t seed)> reset;
  std::function<Step(std::span<const double> action)> step;
};

}  // namespace infogeo
