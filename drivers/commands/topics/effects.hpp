#pragma once

// The flags that choose columns, which `topics effects`, `topics report` and `topics sweep` share.

#include <optional>
#include <string>

#include "drivers/commands/command.hpp"
#include "engine/topics/effects.hpp"

namespace infogeo::drivers {

enum class DecimalMark { point, comma };
constexpr auto names_of(DecimalMark /*unused*/) { return std::array{"point", "comma"}; }

struct EffectFlags {
  std::string by;  // a line for each column; empty if none is given
  std::string as;
  std::optional<DateOrder> date_order;
  std::optional<DecimalMark> decimal;

  /// Returns --by, which is not required.
  Setting& declare(SettingList& list);
  /// Throws if the flags do not fit together.
  topics::EffectSettings settings() const;
};

Command topics_effects_command();

}  // namespace infogeo::drivers
