#pragma once

#include "engine/geometry/settings.hpp"
#include "engine/runtime/runtime.hpp"
#include "kernels/spd.hpp"

namespace infogeo::geometry {

struct FunctionSettings {
  SpectralFunction function;
  std::string input;
  Sink output;
  ArraySettings arrays;
  Regularisation regularisation;

  void declare(SettingList& list);
};

/// f(A) for each matrix of an array. Collective.
ArrayResult apply_function(const FunctionSettings& settings, Runtime& runtime);

}  // namespace infogeo::geometry
