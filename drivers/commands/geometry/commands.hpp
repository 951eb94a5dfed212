#pragma once

// Commands that are defined in one file of this folder and listed in another.

#include "drivers/commands/command.hpp"

namespace infogeo::drivers {

Command transport_map_command();
std::vector<Command> manifold_learning_commands();

}  // namespace infogeo::drivers
