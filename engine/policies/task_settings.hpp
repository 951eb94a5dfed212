#pragma once

#include <optional>

#include "engine/policies/environment.hpp"
#include "engine/runtime/settings.hpp"

namespace infogeo::policies {

/// Which environment, and how long its episodes are.
struct TaskSettings {
  std::string env;  // a name, or a table
  std::string plugin;
  std::string plugin_argument;
  std::optional<Index> horizon;
  std::optional<Index> start_state;
  std::optional<Environment> callers;

  void declare(SettingList& list);
  bool is_given() const { return !env.empty() || !plugin.empty() || callers; }
  bool is_table() const;
  /// The files that it names.
  std::vector<std::string> paths() const;
};

}  // namespace infogeo::policies
