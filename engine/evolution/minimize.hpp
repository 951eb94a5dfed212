#pragma once

#include "engine/evolution/objectives/choice.hpp"
#include "engine/evolution/optimiser.hpp"
#include "engine/runtime/run_loop.hpp"

namespace infogeo::evolution {

struct MinimizeSettings {
  SpaceSettings space;
  ObjectiveSettings objective;
  SearchSettings search;
  RunSettings run;
  bool accepts_changes = false;

  void declare(SettingList& list);
};

struct MinimizeResult {
  RunResult run;
  Standing standing;
  std::vector<double> best_x;
  std::vector<std::string> names;
  std::optional<double> optimum;  // of a built-in objective
  std::string last_failure;
};

/// A long job. Throws, after saving its state, if no evaluation ever succeeds. Collective.
MinimizeResult minimize(MinimizeSettings settings, Runtime& runtime);

}  // namespace infogeo::evolution
