#pragma once

// The Fisher metric's calculus on Gaussians, and the exponential manifold of centred ones (Pistone, 2013).

#include <array>

#include "engine/geometry/settings.hpp"
#include "engine/runtime/runtime.hpp"

namespace infogeo::geometry {

struct GaussianSettings {
  enum class Operation { pack, inner, gradient, derivative, chart, transport, score };

  Operation operation = Operation::pack;
  std::array<std::string, 4> inputs;
  std::string connection = "exponential";
  bool concentrations = false;
  bool inverse = false;
  Sink output;
  ArraySettings arrays;

  void declare(SettingList& list);
};

/// Collective.
ArrayResult run_gaussian_operation(const GaussianSettings& settings, Runtime& runtime);

}  // namespace infogeo::geometry
