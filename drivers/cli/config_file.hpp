#pragma once

#include <string>

#include "drivers/commands/settings.hpp"

namespace infogeo::drivers {

/// Checks every key of a TOML file, and gives its values to the settings that have none yet.
void apply_config_file(const std::string& path, const SettingList& settings);

}  // namespace infogeo::drivers
