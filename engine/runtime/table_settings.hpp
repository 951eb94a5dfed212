#pragma once

#include "engine/io/table/options.hpp"
#include "engine/runtime/settings.hpp"

namespace infogeo {

/// The flags that say how text is cut into a header and rows.
void declare_table_layout(SettingList& list, TableOptions& options, Setting::Role role);
/// The flags that choose among the columns of a table of numbers.
void declare_table_columns(SettingList& list, TableOptions& options);

}  // namespace infogeo
