#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/runtime/settings.hpp"

namespace infogeo::drivers {

/// What the user gave for each setting, by name, not yet parsed.
using GivenValues = std::map<std::string, std::vector<std::string>>;

/// Checks every key of a TOML file, and adds to `given` those that it lacks.
void apply_config_file(const std::string& path, const SettingList& settings, GivenValues& given);

}  // namespace infogeo::drivers
