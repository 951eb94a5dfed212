#pragma once

// The built-in environments. Each holds its state, and takes what is random as bits.

#include <cmath>
#include <numbers>

#include "kernels/core/random.hpp"

namespace infogeo::worlds {

struct Outcome {
  double reward = 0;
  bool is_terminal = false;
  bool is_cut_short = false;  // the task would go on
};

/// Numbers that lie a stride apart, so that a GPU's threads can interleave theirs.
struct Numbers {
  double* data;
  Index stride = 1;

  constexpr double& operator[](Index j) const { return data[j * stride]; }
  constexpr Numbers from(Index j) const { return {data + j * stride, stride}; }
};

/// In (0, 1).
constexpr double unit(std::uint32_t bits) { return (bits + 0.5) * 0x1p-32; }
constexpr double centred(std::uint32_t bits, double reach) { return reach * (2 * unit(bits) - 1); }
constexpr double clipped(double x, double lower, double upper) {
  if (x < lower) return lower;
  return x > upper ? upper : x;
}

// A GPU's plain sine and cosine keep a table in local memory.
INFOGEO_HOST_DEVICE inline double sine(double angle) {
#ifdef __CUDA_ARCH__
  return sinpi(angle * std::numbers::inv_pi);
#else
  return std::sin(angle);
#endif
}
INFOGEO_HOST_DEVICE inline double cosine(double angle) {
#ifdef __CUDA_ARCH__
  return cospi(angle * std::numbers::inv_pi);
#else
  return std::cos(angle);
#endif
}

/// Barto, Sutton and Anderson (1983), with the constants and Euler steps of Gymnasium's CartPole-v1.
struct CartPole {
  double position = 0;
  double speed = 0;
  double angle = 0;
  double spin = 0;

  INFOGEO_HOST_DEVICE void reset(const RandomBlock& bits) {
    *this = {centred(bits[0], 0.05), centred(bits[1], 0.05), centred(bits[2], 0.05), centred(bits[3], 0.05)};
  }
  INFOGEO_HOST_DEVICE double observation(int j) const {
    if (j < 2) return j == 0 ? position : speed;
    return j == 2 ? angle : spin;
  }
  INFOGEO_HOST_DEVICE Outcome step(Numbers action, std::uint32_t /*bits*/) {
    constexpr double gravity = 9.8;
    constexpr double pole_share = 0.1 / 1.1;  // of the mass
    constexpr double half_length = 0.5;
    constexpr double thrust = 10 / 1.1;
    constexpr double seconds = 0.02;
    const double across = sine(angle);
    const double up = cosine(angle);
    const double push = (action[0] == 1 ? thrust : -thrust) + pole_share * half_length * spin * spin * across;
    const double turn = (gravity * across - up * push) / (half_length * (4.0 / 3 - pole_share * up * up));
    position += seconds * speed;
    speed += seconds * (push - pole_share * half_length * turn * up);
    angle += seconds * spin;
    spin += seconds * turn;
    return {1, std::abs(position) > 2.4 || std::abs(angle) > std::numbers::pi / 15};
  }
};

/// As Gymnasium's Pendulum-v1. The angle is from upright.
struct Pendulum {
  double angle = 0;
  double spin = 0;

  INFOGEO_HOST_DEVICE void reset(const RandomBlock& bits) {
    *this = {centred(bits[0], std::numbers::pi), centred(bits[1], 1)};
  }
  INFOGEO_HOST_DEVICE double observation(int j) const {
    if (j == 2) return spin;
    return j == 0 ? cosine(angle) : sine(angle);
  }
  INFOGEO_HOST_DEVICE Outcome step(Numbers action, std::uint32_t /*bits*/) {
    constexpr double seconds = 0.05;
    constexpr double whole_turn = 2 * std::numbers::pi;
    const double torque = action[0];
    const double cost = angle * angle + 0.1 * spin * spin + 0.001 * torque * torque;
    spin = clipped(spin + seconds * (15 * sine(angle) + 3 * torque), -8, 8);
    angle += seconds * spin;
    angle -= whole_turn * std::floor(angle / whole_turn + 0.5);
    return {-cost};
  }
};

/// A finite Markov decision process, seen as a one-hot vector. A state without transitions is terminal.
struct Table {
  struct Transition {
    double cumulative;  // the probability of this one or an earlier one of its state and action
    double reward;
    Index next;
  };

  Index actions = 0;
  const Index* firsts = nullptr;  // of each state and action's transitions, and then their number
  const Transition* transitions = nullptr;
  View<const Index> starts;
  Index state = 0;

  INFOGEO_HOST_DEVICE void reset(const RandomBlock& bits) {
    state = starts[static_cast<Index>(unit(bits[0]) * static_cast<double>(starts.size()))];
  }
  INFOGEO_HOST_DEVICE double observation(int j) const { return j == state ? 1 : 0; }
  INFOGEO_HOST_DEVICE Outcome step(Numbers action, std::uint32_t bits) {
    const Index pair = state * actions + static_cast<Index>(action[0]);
    Index low = firsts[pair];
    for (Index high = firsts[pair + 1] - 1; low < high;) {
      const Index middle = (low + high) / 2;
      if (transitions[middle].cumulative < unit(bits)) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    state = transitions[low].next;
    return {transitions[low].reward, firsts[state * actions] == firsts[state * actions + 1]};
  }
};

}  // namespace infogeo::worlds
