#pragma once

#include "engine/geometry/settings.hpp"
#include "engine/runtime/runtime.hpp"

namespace infogeo::geometry {

struct GenerateMatricesSettings {
  Sink output;
  Index size = 3;
  Index count = 1000;
  double condition = 100;
  Index classes = 1;
  std::string precision = "f64";

  void declare(SettingList& list);
};

/// Random SPD matrices with log-uniform eigenvalues. With classes, each is moved from the identity to its
/// class's centre, which is such a matrix too. Collective.
ArrayResult generate_matrices(const GenerateMatricesSettings& settings, Runtime& runtime);

}  // namespace infogeo::geometry
