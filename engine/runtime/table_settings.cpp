#include "engine/runtime/table_settings.hpp"

namespace infogeo {

void declare_table_layout(SettingList& list, TableOptions& options, Setting::Role role) {
  for (Setting* setting :
       {&list.text("encoding", options.encoding, "[FILE=]NAME", "Of text that has no byte order mark"),
        &list.flag_for_files("header", options.header,
                             "A table's first row is its header; --header=FILE for one table"),
        &list.flag_for_files(
            "no-header", options.no_header,
            "A table has no header, and its columns are 1, 2, ...; --no-header=FILE for one table"),
        &list.text("separator", options.separator, "[FILE=]MARK",
                   "Between a table's cells: a character, tab, blank or none")
             .by_default("the one that fits"),
        &list.text("skip-lines", options.skip_lines, "[FILE=]N", "Lines above a table that are no part of it")
             .by_default("its titles")})
    setting->repeatable().role = role;
}

void declare_table_columns(SettingList& list, TableOptions& options) {
  for (Setting* setting :
       {&list.text("id-column", options.id_column, "[FILE=]NAME|none", "The column that names a table's rows")
             .by_default("one that plainly does"),
        &list.text("decimal", options.decimal, "[FILE=]point|comma",
                   "A table's decimal mark; the other then marks thousands")
             .by_default("the one that is plain"),
        &list.text("columns", options.columns, "[FILE=]A,B,...",
                   "The columns of a table to use, in this order")
             .by_default("all"),
        &list.text("without", options.without, "[FILE=]A,B,...", "Columns of a table to leave out")
             .by_default("none")})
    setting->repeatable().operational();
}

}  // namespace infogeo
