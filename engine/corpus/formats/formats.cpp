#include "engine/corpus/formats/formats.hpp"

#include <fmt/format.h>

#include "engine/runtime/table_settings.hpp"
#include "kernels/core/error.hpp"

namespace infogeo {

const std::vector<Format>& all_formats() {
  static const std::vector<Format> formats = {{"lines", true, read_plain_lines},
                                              {"jsonl", true, read_json},
                                              {"csv", true, read_csv},
                                              {"folder", true, nullptr, read_folder},
                                              {"wiki", true, read_wiki},
                                              {"dictd", false, nullptr, read_dictd},
                                              {"mallet", true, read_mallet},
                                              {"low", true, read_low},
                                              {"ldac", true, read_ldac},
                                              {"svmlight", true, read_svmlight},
                                              {"vw", true, read_vowpal_wabbit},
                                              {"uci", false, read_uci},
                                              {"mm", false, read_matrix_market},
                                              {"npz", false, nullptr, read_scipy},
                                              {"h5ad", false, nullptr, read_h5ad}};
  return formats;
}

const Format& format_named(const std::string& name) {
  const auto found = std::ranges::find(all_formats(), name, &Format::name);
  if (found == all_formats().end()) throw InputError(fmt::format("there is no format '{}'", name));
  return *found;
}

void FormatSettings::declare(SettingList& list) {
  declare_table_layout(list, table, Setting::Role::result);
  list.text("text-column", text_column, "NAME,...", "csv, jsonl: the columns or keys with the text")
      .by_default("the obvious one")
      .repeatable(',');
  for (std::size_t note = 0; note < note_names.size(); ++note)
    list.text(fmt::format("{}-column", note_names[note]), note_columns[note], "NAME|none",
              fmt::format("csv, jsonl, h5ad: each document's {}", note_names[note]))
        .by_default("the one of that name");
  list.flag("no-quotes", no_quotes, "csv: quotation marks are ordinary text");
  list.text("heading", heading, "REGEX", "lines: a document runs from one line that matches to the next")
      .by_default("a document a line");
  list.text("match", files.match, "GLOB", "In folders, read only files with such names")
      .by_default("all")
      .repeatable();
  list.text("exclude", files.exclude, "GLOB", "In folders, leave out files with such names")
      .by_default("none")
      .repeatable();
  list.flag("keep-markup", keep_markup, "wiki: count the words of the markup too");
  list.integer("first-id", first_id, {0, 1}, "ldac, svmlight, vw: the id of the first word")
      .by_default("0; for svmlight what its header says, or 1 unless a 0 occurs");
  list.flag("transpose", transpose, "mm, npz, h5ad: the rows are words, and the columns documents");
  list.text("layer", layer, "NAME", "h5ad: the layer with the counts").by_default("X");
}

void FormatSettings::require_used_by(const std::string& format) const {
  const auto require = [&](bool given, const std::string& flag, std::initializer_list<const char*> users) {
    if (given && std::ranges::count(users, format) == 0)
      throw InputError(fmt::format("{} does not go with the format {}\nLeave it out, or give {}.", key(flag),
                                   format, key("format")));
  };
  require(!text_column.empty(), "text-column", {"csv", "jsonl"});
  for (std::size_t note = 0; note < note_names.size(); ++note)
    require(!note_columns[note].empty(), fmt::format("{}-column", note_names[note]),
            {"csv", "jsonl", "h5ad"});
  require(table.no_header != "false", "no-header", {"csv"});
  require(!table.header.empty(), "header", {"csv"});
  require(!table.separator.empty(), "separator", {"csv"});
  require(!table.skip_lines.empty(), "skip-lines", {"csv"});
  require(no_quotes, "no-quotes", {"csv"});
  require(!heading.empty(), "heading", {"lines"});
  require(keep_markup, "keep-markup", {"wiki"});
  require(first_id.has_value(), "first-id", {"ldac", "svmlight", "vw"});
  require(transpose, "transpose", {"mm", "npz", "h5ad"});
  require(!layer.empty(), "layer", {"h5ad"});
}

}  // namespace infogeo
