#pragma once

#include "engine/geometry/settings.hpp"
#include "engine/geometry/user_function.hpp"

namespace infogeo::geometry {

/// How a flow is followed.
struct Course {
  double time = 1;
  Index samples = 0;
  bool ascend = false;

  void declare(SettingList& list);
};

/// dp/dt = -p (f'(p) - E f'(p))
struct FlowSettings {
  std::string points;
  std::string objective;
  UserFunctionSettings function;
  Course course;
  RowRules rules;
  Sink output;
  ArraySettings arrays;

  void declare(SettingList& list);
};

/// The flow of E f in an exponential family on finitely many states (Malago and Pistone, 2015).
struct PolytopeSettings {
  std::string statistics;
  std::string values;
  std::string start;
  std::string gradient = "natural";
  Course course;
  Sink output;
  ArraySettings arrays;

  void declare(SettingList& list);
};

/// Collective.
ArrayResult follow_flow(const FlowSettings& settings, Runtime& runtime);
ArrayResult follow_polytope_flow(const PolytopeSettings& settings, Runtime& runtime);

}  // namespace infogeo::geometry
