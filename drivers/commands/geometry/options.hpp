#pragma once

// The flags of geometry's option structs, for `SettingList::include`.

#include "drivers/commands/settings.hpp"
#include "engine/geometry/classifier.hpp"
#include "engine/geometry/settings.hpp"
#include "engine/geometry/user_function.hpp"

namespace infogeo::geometry {

void declare(SettingList& list, Regularisation& settings);
void declare(SettingList& list, ShapeSettings& settings);
void declare(SettingList& list, ManifoldSettings& settings);
void declare(SettingList& list, RowRules& settings, bool may_be_signed);
void declare(SettingList& list, Pairing& settings);
void declare(SettingList& list, CacheSettings& settings);
void declare(SettingList& list, MeanSettings& settings);
void declare(SettingList& list, UserFunctionSettings& settings, const std::string& help);
void declare(SettingList& list, ClassifierSettings& settings);

}  // namespace infogeo::geometry
