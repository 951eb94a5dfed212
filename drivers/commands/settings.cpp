#include "drivers/commands/settings.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "engine/io/errors.hpp"
#include "engine/io/text/numbers.hpp"
#include "engine/runtime/clock.hpp"

namespace infogeo {
namespace {

[[noreturn]] void refuse_value(const std::string& message) {
  throw InputError(message, ErrorCode::bad_setting);
}

std::string not_empty(const std::string& name, std::string_view text) {
  if (text.empty()) refuse_value(fmt::format("the value given for '{}' is empty", name));
  return std::string(text);
}

Setting& add_named(std::deque<Setting>& settings, const std::string& name, const std::string& placeholder,
                   const std::string& help) {
  Setting& setting = settings.emplace_back();
  setting.name = setting.attribute = name;
  std::ranges::replace(setting.attribute, '-', '_');
  setting.help = help;
  setting.placeholder = placeholder;
  return setting;
}

template <class T>
std::function<T(std::string_view)> bounded(const std::string& name, Bounds<T> bounds) {
  return [name, bounds](std::string_view text) {
    constexpr bool whole = std::is_integral_v<T>;
    std::optional<T> number;
    if constexpr (whole) {
      number = parse_whole_number(text);
    } else {
      number = parse_number<T>(text);
    }
    if (number && *number >= bounds.least && *number <= bounds.most) return *number;
    const std::string range = bounds.most == std::numeric_limits<double>::max()
                                  ? fmt::format("of at least {}", bounds.least)
                                  : fmt::format("from {} to {}", bounds.least, bounds.most);
    throw InputError(
        fmt::format("{} must be a {}number {}, not '{}'", key(name), whole ? "whole " : "", range, text),
        ErrorCode::bad_setting);
  };
}

/// An empty text counts as not set.
std::optional<Value> stored_value(const Setting& setting) {
  const std::optional<Value> value = setting.value();
  return value == Value("") ? std::nullopt : value;
}

std::string difference(const Setting& setting, const std::optional<Value>& before) {
  const auto describe = [](const std::optional<Value>& value) { return value ? to_text(*value) : "not set"; };
  return fmt::format("{} was {} and is now {}", key(setting.name), describe(before),
                     describe(stored_value(setting)));
}

[[noreturn]] void refuse_resume(const std::string& file, const std::vector<std::string>& differences) {
  throw input_error("cannot resume {}: {}\nKeep the first run's settings, or give {} another name.", file,
                    fmt::join(differences, "; "), key("output"));
}

}  // namespace

void Setting::give(const std::vector<std::string>& values) const {
  is_given = true;
  if (joiner != 0) return parse(fmt::format("{}", fmt::join(values, std::string_view(&joiner, 1))));
  const bool may_differ =
      form == Form::arguments || is_amount || (role == Role::operational && !choices.empty());
  for (const std::string& text : values) {
    if (!may_differ && text != values[0])
      throw InputError(
          fmt::format("{} is given twice, as '{}' and as '{}'\nGive it once.", key(name), values[0], text),
          ErrorCode::bad_setting);
    parse(text);
  }
}

template <class T, class Target>
Setting& SettingList::add(const std::string& name, Target& target, const std::string& placeholder,
                          const std::string& help, std::function<T(std::string_view)> convert) {
  Setting& setting = add_named(settings_, name, placeholder, help);
  setting.is_amount = std::is_arithmetic_v<T>;
  setting.parse = [&target, convert = std::move(convert)](std::string_view text) { target = convert(text); };
  setting.value = [&target] { return std::optional<Value>(target); };
  if (const std::optional<Value> initial = setting.value()) setting.default_text = to_text(*initial);
  return setting;
}

Setting& SettingList::integer(const std::string& name, Index& value, Bounds<Index> bounds,
                              const std::string& help) {
  return add(name, value, "N", help, bounded(name, bounds));
}

Setting& SettingList::integer(const std::string& name, std::optional<Index>& value, Bounds<Index> bounds,
                              const std::string& help) {
  return add(name, value, "N", help, bounded(name, bounds));
}

Setting& SettingList::real(const std::string& name, double& value, Bounds<double> bounds,
                           const std::string& help) {
  return add(name, value, "X", help, bounded(name, bounds));
}

Setting& SettingList::real(const std::string& name, std::optional<double>& value, Bounds<double> bounds,
                           const std::string& help) {
  return add(name, value, "X", help, bounded(name, bounds));
}

Setting& SettingList::duration(const std::string& name, std::optional<double>& seconds,
                               const std::string& help) {
  return add<double>(name, seconds, "TIME", help, [name](std::string_view text) {
    if (const std::optional<double> parsed = parse_duration(text)) return *parsed;
    throw InputError(
        fmt::format("{} must be a time such as 90s, 10m, 4h or [D-]HH:MM:SS, not '{}'", key(name), text),
        ErrorCode::bad_setting);
  });
}

Setting& SettingList::flag(const std::string& name, bool& value, const std::string& help) {
  Setting& setting = add<bool>(name, value, "", help, [name](std::string_view text) {
    if (text == "true" || text == "false") return text == "true";
    throw InputError(fmt::format("{} must be true or false, not '{}'", key(name), text),
                     ErrorCode::bad_setting);
  });
  setting.form = Setting::Form::flag;
  return setting.by_default("");
}

Setting& SettingList::named_choice(const std::string& name, const std::vector<std::string>& names,
                                   const std::string& help, std::function<void(std::string_view)> set,
                                   std::function<const char*()> get) {
  Setting& setting = add_named(settings_, name, fmt::format("{}", fmt::join(names, "|")), help);
  setting.choices = names;
  setting.default_text = get();
  setting.parse = [name, names, set = std::move(set)](std::string_view text) {
    if (std::ranges::find(names, text) == names.end())
      refuse_value(fmt::format("{} must be one of {}, not '{}'", key(name), fmt::join(names, ", "), text));
    set(text);
  };
  setting.value = [get = std::move(get)] { return Value(std::string(get())); };
  return setting;
}

Setting& SettingList::input(const std::string& name, Source& source, const std::string& placeholder,
                            const std::string& help) {
  Setting& setting = add_named(settings_, name, placeholder, help);
  setting.default_text = source.label();
  setting.take_input = [&source, tables = tables_](const Source& given) {
    source = given;
    if (tables) source.read_tables_with(tables);
  };
  setting.take_input(source);
  setting.parse = [&source, name](std::string_view text) { source = source.beside(not_empty(name, text)); };
  setting.value = [&source] { return Value(source.label()); };
  return setting;
}

Setting& SettingList::argument(const std::string& name, Source& source, const std::string& help) {
  Setting& setting = input(name, source, "", help);
  setting.form = Setting::Form::argument;
  return setting.operational().required();
}

Setting& SettingList::arguments(const std::string& name, std::vector<Source>& sources,
                                const std::string& help) {
  Setting& setting = add_named(settings_, name, "", help);
  setting.form = Setting::Form::arguments;
  setting.take_input = [&sources, tables = tables_](const Source& given) {
    sources.emplace_back(given).read_tables_with(tables);
  };
  setting.parse = [take = setting.take_input](std::string_view text) { take(std::string(text)); };
  return setting.operational().required();
}

Setting& SettingList::output(const std::string& name, Sink& sink, const std::string& help) {
  Setting& setting = text(name, sink.label, "FILE", help).operational();
  setting.output = &sink;
  return setting;
}

Setting& SettingList::text(const std::string& name, std::string& value, const std::string& placeholder,
                           const std::string& help) {
  return add<std::string>(name, value, placeholder, help,
                          [name](std::string_view text) { return not_empty(name, text); });
}

Setting& SettingList::flag_for_files(const std::string& name, std::string& files, const std::string& help) {
  Setting& setting = text(name, files, "", help).repeatable().by_default("");
  setting.form = Setting::Form::flag;
  setting.value = [&files] {
    return files == "true" || files == "false" ? Value(files == "true") : Value(files);
  };
  return setting;
}

Setting& SettingList::batch_axis(BatchAxis& axis, const std::string& items) {
  return choice("batch-axis", axis, "Which axis of the inputs counts the " + items);
}

Setting& SettingList::output(Sink& output, const std::string& help) {
  Setting& path = this->output("output", output, help).also('o');
  flag("overwrite", output.overwrite, "Replace the output if it exists").operational();
  return path;
}

void SettingList::noting(std::string& given, const std::function<void()>& declare) {
  std::size_t next = settings_.size();
  declare();
  for (; next < settings_.size(); ++next) {
    Setting& setting = settings_[next];
    setting.parse = [&given, &setting, parse = std::move(setting.parse)](std::string_view text) {
      parse(text);
      if (setting.form != Setting::Form::flag || text == "true") given = setting.name;
    };
  }
}

Attributes SettingList::recorded() const {
  Attributes attributes;
  for (const Setting& setting : settings_) {
    if (setting.role == Setting::Role::operational) continue;
    if (const std::optional<Value> value = stored_value(setting))
      attributes.emplace(setting.attribute, *value);
  }
  return attributes;
}

void SettingList::adopt(const Attributes& stored) const {
  for (const Setting& setting : settings_) {
    if (const auto found = stored.find(setting.attribute); found != stored.end()) {
      setting.parse(to_text(found->second));
    }
  }
}

void SettingList::require_same(const Attributes& stored, const std::string& file) const {
  std::vector<std::string> differences;
  for (const Setting& setting : settings_) {
    if (setting.role != Setting::Role::result) continue;
    const auto found = stored.find(setting.attribute);
    const std::optional<Value> before = found == stored.end() ? std::nullopt : std::optional(found->second);
    const std::optional<Value> now = stored_value(setting);
    if (before != now) differences.push_back(difference(setting, before));
  }
  if (!differences.empty()) refuse_resume(file, differences);
}

void SettingList::adopt_record() const {
  if (!read_record_) return;
  const auto [file, stored] = read_record_();
  for (const Setting& setting : settings_) {
    const auto found = stored.find(setting.attribute);
    if (found == stored.end() || setting.role != Setting::Role::result) continue;
    if (!setting.is_given) {
      setting.parse(to_text(found->second));
    } else if (!setting.choices.empty() && setting.value() != Value("auto") &&
               setting.value() != found->second) {
      refuse_resume(file, {difference(setting, found->second)});  // the other settings may not suit it
    }
  }
}

}  // namespace infogeo
