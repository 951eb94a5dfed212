#pragma once

#include "engine/corpus/formats/formats.hpp"

namespace infogeo {

/// A table's column or a record's key, and how much like prose its first values are.
struct Column {
  std::string name;
  Index words = 0;

  void see(std::string_view value);
};

/// Places in a list of Columns.
struct ColumnChoice {
  std::vector<std::size_t> text;
  std::vector<std::optional<std::size_t>> notes;  // in the order of Note, and then the kept columns
};

/// Whether the text is asked for under this name, or usually has it.
bool could_name_text(std::string_view name, const FormatOptions& options);

/// The names under which an id, a title, a label or a kept column is looked for, in order.
std::vector<std::string> names_for_note(std::size_t note, const FormatOptions& options);

/// Throws unless the options name the column of text, or it is obvious. Leaves the choice in
/// `reading.remark`. A note's column that is named must be there, unless it `may_come_later`.
ColumnChoice choose_columns(const std::vector<Column>& columns, const std::string& file, Reading& reading,
                            bool may_come_later = false);

}  // namespace infogeo
