#pragma once

#include "drivers/commands/command.hpp"

namespace infogeo::drivers {

std::vector<Command> tangent_space_commands();
Command align_command();
std::vector<Command> adapt_commands();

}  // namespace infogeo::drivers
