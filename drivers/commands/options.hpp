#pragma once

// The flags that many commands share.

#include "drivers/commands/settings.hpp"
#include "engine/data/array_settings.hpp"
#include "engine/io/table/options.hpp"
#include "engine/runtime/run_loop.hpp"

namespace infogeo {

void declare(SettingList& list, RuntimeSettings& common);
/// Returns -o.
Setting& declare(SettingList& list, RunSettings& run);
void declare(SettingList& list, ArraySettings& arrays);

/// The flags that say how text is cut into a header and rows.
void declare_table_layout(SettingList& list, TableOptions& options, Setting::Role role);
/// The flags that choose among the columns of a table of numbers.
void declare_table_columns(SettingList& list, TableOptions& options);

}  // namespace infogeo
