#pragma once

// The flags of the engine's option structs that several commands take. Add them with `list.include(options)`.

#include "drivers/commands/settings.hpp"
#include "engine/svi/schedule.hpp"

namespace infogeo {

void declare(SettingList& list, SviSettings& svi);

}  // namespace infogeo

namespace infogeo::topics {

enum class Resident;
struct GenerateSettings;
struct InferenceSettings;
struct SplitSettings;

void declare(SettingList& list, Resident& resident);
void declare(SettingList& list, GenerateSettings& planted);
void declare(SettingList& list, InferenceSettings& fit);
void declare(SettingList& list, SplitSettings& split);

}  // namespace infogeo::topics
