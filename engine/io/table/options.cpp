#include "engine/io/table/options.hpp"

#include <filesystem>
#include <map>
#include <utility>

#include "engine/io/errors.hpp"
#include "engine/io/input_path.hpp"
#include "engine/io/text/line_reader.hpp"
#include "engine/io/text/numbers.hpp"

namespace infogeo {
namespace {

bool is_same_file(const std::string& a, const std::string& b) {
  std::error_code absent;
  return a == b || std::filesystem::equivalent(a, b, absent);
}

/// A flag's values for one file: its own if it has any, or else those for all.
struct FileValues {
  FileValues(const std::string& lines, const std::string& path) {
    std::vector<std::string> own;
    for (const std::string& value : split_at(lines, '\n')) {
      const std::size_t equals = value.rfind('=');
      const std::string file = equals == std::string::npos ? "" : value.substr(0, equals);
      if (std::error_code absent; !std::filesystem::exists(file, absent)) {
        values.push_back(value);
      } else if (is_same_file(file, path)) {
        own.push_back(value.substr(equals + 1));
      }
    }
    are_own = !own.empty();
    if (are_own) values = std::move(own);
  }

  std::string only(const char* flag) const {
    for (const std::string& value : values) {
      if (value != values[0])
        throw input_error("{0} is both '{1}' and '{2}'\nFor one table of several, write {0} FILE={2}.",
                          key(flag), values[0], value);
    }
    return values.empty() ? "" : values[0];
  }

  std::vector<std::string> values;
  bool are_own = false;
};

/// 2 if the flag names this file, 1 if it is for all, and otherwise 0.
int weight_of_flag(const std::string& lines, const std::string& path) {
  int weight = 0;
  for (const std::string& value : split_at(lines, '\n')) {
    if (value == "false") continue;
    if (value != "true") require_readable_file(value);
    weight = std::max(weight, value == "true" ? 1 : 2 * static_cast<int>(is_same_file(value, path)));
  }
  return weight;
}

char separator_named(const std::string& name) {
  static const std::map<std::string, char> words = {
      {"tab", '\t'}, {"\\t", '\t'}, {"blank", ' '}, {"none", 0}};
  if (const auto word = words.find(name); word != words.end()) return word->second;
  if (name.size() == 1 && name != "\"") return name[0];
  throw input_error("{} must be one character, tab, blank or none, not '{}'", key("separator"), name);
}

}  // namespace

TableChoices TableOptions::for_file(const std::string& path, bool holds_items) const {
  TableChoices choices;
  if (const std::string name = FileValues(encoding, path).only("encoding"); !name.empty())
    choices.encoding = name;
  const int with = weight_of_flag(header, path);
  const int lacking = weight_of_flag(no_header, path);
  if (with > 0 && with == lacking)
    throw input_error("{} and {} do not go together\nFor one table, write {}=FILE.", key("header"),
                      key("no-header"), key("header"));
  if (with != lacking) choices.has_header = with > lacking;
  if (const std::string name = FileValues(separator, path).only("separator"); !name.empty())
    choices.separator = separator_named(name);
  if (const std::string count = FileValues(skip_lines, path).only("skip-lines"); !count.empty()) {
    choices.skipped_lines = parse_number<std::uint32_t>(count);
    if (!choices.skipped_lines)
      throw input_error("{} must be a whole number, not '{}'", key("skip-lines"), count);
  }
  if (const std::string mark = FileValues(decimal, path).only("decimal"); !mark.empty()) {
    if (mark != "point" && mark != "comma")
      throw input_error("{} must be point or comma, not '{}'", key("decimal"), mark);
    choices.thousands = mark == "point" ? ',' : '.';
  }

  const FileValues ids(id_column, path);
  choices.id_column = ids.only("id-column");
  choices.id_column_may_be_absent = !holds_items && !ids.are_own;
  for (const auto& [lines, names] :
       {std::tie(columns, choices.columns), std::tie(without, choices.without)}) {
    const FileValues lists(lines, path);
    if (!holds_items && !lists.are_own) continue;
    for (const std::string& list : lists.values)
      std::ranges::copy(listed_names(list), std::back_inserter(names));
  }
  choices.without_is_own = FileValues(without, path).are_own;
  choices.follows_another =
      holds_items && !first_table.empty() && first_table != path && !ids.are_own && !choices.without_is_own;
  return choices;
}

TableChoices table_choices(const Source& file, bool holds_items) {
  // What FILE=VALUE says of a file must not reach memory whose label is that file's name.
  const std::string name = file.is_memory() ? fmt::format("<{}>", file) : file.path();
  const TableOptions* options = file.table();
  if (options == nullptr) return TableOptions().for_file(name, holds_items);
  if (holds_items && options->first_table.empty()) options->first_table = name;
  return options->for_file(name, holds_items);
}

std::vector<std::string> listed_names(std::string_view list) {
  std::vector<std::string> names = split_at(list, ',');
  for (std::string& name : names) name = std::string(trim(name));
  return names;
}

}  // namespace infogeo
