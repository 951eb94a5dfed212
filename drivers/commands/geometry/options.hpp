#pragma once

// The flags of geometry's option structs, for `SettingList::include`.

#include "engine/geometry/classifier.hpp"
#include "engine/geometry/settings.hpp"
#include "engine/geometry/user_function.hpp"
#include "engine/runtime/settings.hpp"

namespace infogeo::geometry {

inline void declare(SettingList& list, Regularisation& settings) { settings.declare(list); }
inline void declare(SettingList& list, ManifoldSettings& settings) { settings.declare(list); }
inline void declare(SettingList& list, Pairing& settings) { settings.declare(list); }
inline void declare(SettingList& list, CacheSettings& settings) { settings.declare(list); }
inline void declare(SettingList& list, MeanSettings& settings) { settings.declare(list); }
inline void declare(SettingList& list, RowRules& rules, bool may_be_signed) {
  rules.declare(list, may_be_signed);
}
inline void declare(SettingList& list, UserFunctionSettings& function, const std::string& help) {
  function.declare(list, help);
}
inline void declare(SettingList& list, ClassifierSettings& settings) {
  list.include(settings.manifold);
  list.choice("method", settings.method, "The class of the nearest mean, or of most of the k nearest points");
  list.integer("k", settings.neighbours, {1, 1 << 20}, "knn: how many points vote");
}

}  // namespace infogeo::geometry
