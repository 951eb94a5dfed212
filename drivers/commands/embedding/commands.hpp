#pragma once

#include "drivers/commands/command.hpp"

namespace infogeo::drivers {

std::vector<Command> embedding_commands();

}  // namespace infogeo::drivers
