#include "drivers/commands/analysis/commands.hpp"

#include <algorithm>

namespace infogeo::drivers {

std::vector<Command> analysis_commands() {
  std::vector<Command> commands = tangent_space_commands();
  commands.push_back(align_command());
  std::ranges::copy(adapt_commands(), std::back_inserter(commands));
  return commands;
}

}  // namespace infogeo::drivers
