#pragma once

#include "engine/evolution/objectives/choice.hpp"

namespace infogeo::evolution {

/// A plug-in, a command or a program to run, with its journal. Collective.
OpenObjective open_own_objective(const ObjectiveSettings& settings, const ObjectiveContext& context);

}  // namespace infogeo::evolution
