#pragma once

#include "drivers/commands/command.hpp"

namespace infogeo::drivers {

/// Prints a bash script that completes commands, flags and their choices.
Command completion_command();

}  // namespace infogeo::drivers
