#pragma once

// The simplex as a statistical bundle (Pistone, 2013): a vector at p is a score, a random variable with mean
// 0.

#include <array>

#include "engine/geometry/settings.hpp"
#include "engine/runtime/runtime.hpp"

namespace infogeo::geometry {

struct BundleSettings {
  enum class Operation { score, gradient, geodesic, transport, polarization };

  Operation operation = Operation::score;
  std::array<std::string, 3> inputs;
  std::string connection = "exponential";
  double at = 0.5;
  RowRules rules;
  Sink output;
  ArraySettings arrays;

  void declare(SettingList& list);
};

/// Collective.
ArrayResult run_bundle_operation(const BundleSettings& settings, Runtime& runtime);

}  // namespace infogeo::geometry
