#include "drivers/cli/arguments.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <filesystem>
#include <map>

#include "drivers/cli/config_file.hpp"
#include "engine/io/errors.hpp"
#include "engine/io/text/spelling.hpp"

namespace infogeo::drivers {
namespace {

std::string spelling(const Setting& setting) {
  if (setting.is_positional()) return setting.name;
  if (!setting.alias.empty()) return fmt::format("--{},--{}", setting.name, setting.alias);
  return setting.letter == 0 ? "--" + setting.name : fmt::format("-{},--{}", setting.letter, setting.name);
}

std::string description(const Setting& setting) {
  if (setting.is_required && !setting.is_positional()) return setting.help + " (required)";
  return setting.default_text.empty() ? setting.help
                                      : fmt::format("{} (default: {})", setting.help, setting.default_text);
}

void refuse_unknown_flags(const std::vector<std::string>& arguments, const SettingList& settings) {
  std::vector<std::string> names = {"help", "config"};
  for (const Setting& setting : settings.all()) {
    if (!setting.is_positional()) names.push_back(setting.name);
    if (!setting.alias.empty()) names.push_back(setting.alias);
  }
  for (const std::string& argument : arguments) {
    if (argument == "--") return;
    if (!argument.starts_with("--")) continue;
    const std::string name = argument.substr(2, argument.find('=') - 2);
    if (std::ranges::find(names, name) == names.end()) {
      throw input_error("unknown flag --{}\nDid you mean --{}?", name, nearest(name, names));
    }
  }
}

}  // namespace

std::optional<std::string> parse_arguments(const Usage& usage, const SettingList& settings,
                                           std::vector<std::string> arguments) {
  CLI::App app(usage.summary, "infogeo " + usage.name);
  app.footer(fmt::format("Example:\n  infogeo {} {}", usage.name, usage.example));
  app.get_formatter()->label("REQUIRED", "");

  std::map<std::string, std::vector<std::string>> given;
  for (const Setting& setting : settings.all()) {
    const std::string& name = setting.name;
    std::vector<std::string>& values = given[name];
    if (setting.form == Setting::Form::flag && setting.joiner != 0) {
      app.add_flag(spelling(setting), values, description(setting))->allow_extra_args(false);
    } else if (setting.form == Setting::Form::flag) {
      const auto keep = [&values](std::int64_t count) { values = {count > 0 ? "true" : "false"}; };
      app.add_flag_function(spelling(setting), keep, description(setting));
    } else if (setting.form == Setting::Form::arguments) {
      app.add_option(name, values, description(setting))->type_name("")->required();
    } else {
      const auto keep = [&values](const std::string& value) { values.push_back(value); };
      CLI::Option* option =
          app.add_option_function<std::string>(spelling(setting), keep, description(setting));
      option->type_name(setting.placeholder)->required(setting.is_positional() && setting.is_required);
      if (!setting.is_positional()) option->trigger_on_parse();
    }
  }
  std::string config;
  app.add_option("--config", config, "TOML with these flags' names as keys; flags win")->type_name("FILE");

  refuse_unknown_flags(arguments, settings);
  try {
    std::ranges::reverse(arguments);  // as CLI11 takes them
    app.parse(arguments);
  } catch (const CLI::CallForHelp&) {
    return app.help();
  } catch (const CLI::ParseError& error) {
    throw input_error("{}\nSee 'infogeo {} --help'.", error.what(), usage.name);
  }

  for (const Setting& setting : settings.all()) {
    if (!given[setting.name].empty()) setting.give(given[setting.name]);
  }
  if (app.count("--config") > 0) apply_config_file(config, settings);
  for (const Setting& setting : settings.all()) {
    if (!setting.is_given && setting.is_required) {
      throw input_error("{} is required\nSee 'infogeo {} --help'.", spelling(setting), usage.name);
    }
    const std::optional<Value> value = setting.value ? setting.value() : std::nullopt;
    if (std::error_code absent; value && std::filesystem::equivalent(to_text(*value), config, absent))
      throw input_error("{} is both an input and the output\nGive {} another name.", config,
                        spelling(setting));
  }
  settings.adopt_record();
  return std::nullopt;
}

}  // namespace infogeo::drivers
