#pragma once

// The settings of a search, which `nes minimize` and the library's Optimiser share.

#include "drivers/commands/settings.hpp"
#include "engine/evolution/objectives/objectives.hpp"
#include "engine/evolution/optimiser.hpp"
#include "engine/policies/evaluation.hpp"

namespace infogeo::evolution {

/// All are operational, since a resumed run compares the space itself.
void declare(SettingList& list, SpaceSettings& space);
void declare(SettingList& list, SearchSettings& search);
/// Gives settings that a program has made the checks of the flags.
void require_in_range(SearchSettings search);

/// What is minimised: one of these four.
struct ObjectiveChoice {
  std::string name;  // of a built-in function
  UserObjective user;
  HostFunction function;  // a calling program's
  policies::PolicyLossSettings policy;

  void declare(SettingList& list);
  /// Throws unless exactly one objective is chosen, with only its own settings.
  void check() const;
};

}  // namespace infogeo::evolution
