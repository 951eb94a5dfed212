#pragma once

#include "drivers/commands/settings.hpp"
#include "engine/policies/learning.hpp"
#include "engine/policies/task.hpp"

namespace infogeo::policies {

/// What names a file is operational, since files are matched by content.
void declare(SettingList& list, TaskSettings& task);
void declare(SettingList& list, LearningSettings& learning);

}  // namespace infogeo::policies
