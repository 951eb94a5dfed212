#include "drivers/commands/features/commands.hpp"

#include <algorithm>

namespace infogeo::drivers {

std::vector<Command> feature_commands() {
  std::vector<Command> commands = image_commands();
  std::ranges::copy(sequence_commands(), std::back_inserter(commands));
  commands.push_back(projection_command());
  return commands;
}

}  // namespace infogeo::drivers
