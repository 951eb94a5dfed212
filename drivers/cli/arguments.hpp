#pragma once

#include <optional>
#include <string>
#include <vector>

#include "drivers/commands/settings.hpp"

namespace infogeo::drivers {

struct Usage {
  std::string name;
  std::string summary;
  std::string example;
};

/// Sets the settings from `arguments`, and from the TOML file that `--config` names; flags win.
/// Returns the help instead, if that is what was asked for.
std::optional<std::string> parse_arguments(const Usage& usage, const SettingList& settings,
                                           std::vector<std::string> arguments);

}  // namespace infogeo::drivers
