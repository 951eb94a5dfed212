#pragma once

#include <optional>

#include "engine/io/choices.hpp"
#include "kernels/core/view.hpp"

namespace infogeo::policies {

/// Natural policy gradient, natural actor-critic, or the plain gradient.
enum class Method { npg, nac, vanilla };
constexpr auto names_of(Method /*unused*/) { return std::array{"npg", "nac", "vanilla"}; }

/// Least-squares temporal differences, recursive least squares, or stochastic steps.
enum class CriticMethod { lstd, rls, td };
constexpr auto names_of(CriticMethod /*unused*/) { return std::array{"lstd", "rls", "td"}; }

enum class Reward { discounted, average };
constexpr auto names_of(Reward /*unused*/) { return std::array{"discounted", "average"}; }

/// How a policy learns. What is not set follows from the method and the environment.
struct LearningSettings {
  Method method = Method::npg;
  CriticMethod critic = CriticMethod::lstd;
  Index episodes = 6;
  Reward reward = Reward::discounted;
  std::optional<double> discount;
  std::optional<double> trace_decay;
  std::optional<double> trust;
  std::optional<double> rate;
  std::optional<Index> iterations;
  std::optional<double> damping;
  std::optional<Index> waves;
  double memory = 0.5;
  std::optional<double> critic_rate;

  /// Sets all that the method uses, and throws an InputError if anything else is set.
  void complete(bool is_table);
};

}  // namespace infogeo::policies
