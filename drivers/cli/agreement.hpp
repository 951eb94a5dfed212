#pragma once

#include <string>
#include <vector>

#include "drivers/commands/settings.hpp"
#include "engine/runtime/ranks.hpp"

namespace infogeo::drivers {

/// The command's name, and then each setting that all ranks must share, as "--topics 50".
std::vector<std::string> shared_settings(const std::string& command, const SettingList& settings);

/// Throws on every rank unless all have the root's. Ranks that differ would sum statistics of different
/// models. Collective.
void require_agreement(const std::vector<std::string>& settings, const Ranks& ranks);

}  // namespace infogeo::drivers
