#pragma once

// The operations that go through their arrays row by row. An array of one item serves every row.

#include "engine/geometry/settings.hpp"
#include "engine/runtime/runtime.hpp"

namespace infogeo::geometry {

enum class Operation { geodesic, log, exp, transport, transport_map };

struct OperationSettings {
  Operation operation = Operation::geodesic;
  std::string first;
  std::string second;
  std::string third;
  double at = 0.5;
  Sink output;
  ManifoldSettings manifold;
  ArraySettings arrays;

  void declare(SettingList& list);
};

/// Collective.
ArrayResult run_operation(const OperationSettings& settings, Runtime& runtime);

}  // namespace infogeo::geometry
