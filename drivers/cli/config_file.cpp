#include "drivers/cli/config_file.hpp"

#include <toml++/toml.h>

#include <algorithm>

#include "engine/io/errors.hpp"
#include "engine/io/text/line_reader.hpp"
#include "engine/io/text/spelling.hpp"

namespace infogeo::drivers {
namespace {

std::string text_of(const toml::node& node) {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* flag = node.as_boolean()) return to_text(flag->get());
  if (const auto* integer = node.as_integer()) return to_text(integer->get());
  if (const auto* real = node.as_floating_point()) return to_text(real->get());
  if (const auto* time = node.as_time()) {
    return fmt::format("{}:{}:{}", time->get().hour, time->get().minute, time->get().second);
  }
  throw InputError("expected one number, string or boolean");
}

std::vector<std::string> values_of(const toml::node& node, bool may_be_several) {
  const toml::array* list = node.as_array();
  if (list == nullptr || list->empty() || !may_be_several) return {text_of(node)};
  std::vector<std::string> values;
  for (const toml::node& each : *list) values.push_back(text_of(each));
  return values;
}

const Setting& setting_named(std::string name, const SettingList& settings) {
  const std::string as_written = name;
  std::ranges::replace(name, '_', '-');
  std::vector<std::string> names;
  for (const Setting& setting : settings.all()) {
    if (setting.form != Setting::Form::option && setting.form != Setting::Form::flag) continue;
    if (setting.name == name || name == std::string(1, setting.letter)) return setting;
    if (!name.empty() && setting.alias == name) return setting;
    names.push_back(setting.name);
  }
  throw input_error("unknown key '{}'\nDid you mean '{}'?", as_written, nearest(name, names));
}

}  // namespace

void apply_config_file(const std::string& path, const SettingList& settings) {
  LineReader lines(path);
  std::string text;
  while (const auto line = lines.next()) text.append(*line).append("\n");
  toml::table table;
  try {
    table = toml::parse(text);
  } catch (const toml::parse_error& error) {
    lines.fail(std::string(error.description()), error.source().begin.line);
  }
  for (const auto& [key, node] : table) {
    try {
      if (node.is_table()) throw InputError("settings stand at the top level, in no [table]");
      const Setting& setting = setting_named(std::string(key.str()), settings);
      if (!setting.is_given) setting.give(values_of(node, setting.joiner != 0));
    } catch (const InputError& error) {
      lines.fail(error.what(), key.source().begin.line);
    }
  }
}

}  // namespace infogeo::drivers
