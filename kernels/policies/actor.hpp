#pragma once

#include "kernels/policies/worlds.hpp"

namespace infogeo {

/// The lanes that share an episode: here one, and on a GPU perhaps a warp.
struct Soloist {
  static constexpr int count = 1;
  static constexpr int first() { return 0; }
  static constexpr void meet() {}
};

/// A policy, for one observation at a time. Its parameters are laid out as a network's, with tanh between the
/// layers. The outputs are logits, or else means, whose log standard deviations follow the last layer.
struct Actor {
  using Numbers = worlds::Numbers;

  const std::int32_t* widths = nullptr;  // from the observations to the outputs
  int layers = 0;
  int widest = 0;
  const double* offset = nullptr;  // of the observations
  const double* scale = nullptr;
  const double* lower = nullptr;  // of continuous actions; null for discrete ones
  const double* upper = nullptr;

  constexpr bool is_discrete() const { return lower == nullptr; }
  constexpr int outputs() const { return widths[layers]; }
  /// The numbers that `evaluate` needs.
  constexpr Index room() const { return Index{2} * widest; }

  /// Returns the outputs, which lie in `room`, and leaves `weights` at the log standard deviations.
  template <class Seen, class Lanes>
  INFOGEO_HOST_DEVICE Numbers evaluate(const Seen& seen, const double*& weights, Numbers room,
                                       Lanes lanes) const {
    Numbers in = room;
    Numbers out = room.from(widest);
    for (int j = lanes.first(); j < widths[0]; j += Lanes::count)
      in[j] = (seen.observation(j) - offset[j]) / scale[j];
    lanes.meet();
    for (int layer = 0; layer < layers; ++layer) {
      const int n = widths[layer];
      for (int i = lanes.first(); i < widths[layer + 1]; i += Lanes::count) {
        const double* row = weights + Index{i} * (n + 1);
        double sum = row[n];
        for (int j = 0; j < n; ++j) sum += row[j] * in[j];
        out[i] = layer + 1 < layers ? std::tanh(sum) : sum;
      }
      lanes.meet();
      weights += Index{widths[layer + 1]} * (n + 1);
      const Numbers done = out;
      out = in;
      in = done;
    }
    return in;
  }

  /// The first of the likeliest actions.
  INFOGEO_HOST_DEVICE int likeliest(Numbers logits) const {
    int best = 0;
    for (int a = 1; a < outputs(); ++a) best = logits[a] > logits[best] ? a : best;
    return best;
  }
  INFOGEO_HOST_DEVICE int draw(Numbers logits, std::uint32_t bits) const {
    const double top = logits[likeliest(logits)];
    double total = 0;
    for (int a = 0; a < outputs(); ++a) total += std::exp(logits[a] - top);
    double left = total * worlds::unit(bits);
    for (int a = 0; a + 1 < outputs(); ++a) {
      left -= std::exp(logits[a] - top);
      if (left < 0) return a;
    }
    return outputs() - 1;
  }

  /// A continuous action as the environment takes it. Between two bounds, -1 and 1 stand for them.
  INFOGEO_HOST_DEVICE double to_world(double action, int j) const {
    const double reach = upper[j] / 2 - lower[j] / 2;
    return worlds::clipped(reach < 1e30 ? lower[j] + reach + reach * action : action, lower[j], upper[j]);
  }
};

}  // namespace infogeo
