#include "drivers/cli/agreement.hpp"

#include <fmt/ranges.h>

#include "engine/io/errors.hpp"

namespace infogeo::drivers {
namespace {

/// An input may be a node's own copy, whose content is compared when it is opened.
bool may_differ(const Setting& setting) {
  if (setting.is_positional() || setting.name == "threads" || setting.name == "quiet") return true;
  const std::optional<Value> value = setting.value();
  const bool is_text = value && std::holds_alternative<std::string>(*value) && setting.choices.empty();
  return setting.role == Setting::Role::operational && is_text && setting.letter != 'o' &&
         setting.joiner == 0;
}

}  // namespace

std::vector<std::string> shared_settings(const std::string& command, const SettingList& settings) {
  std::vector<std::string> shared = {command};
  for (const Setting& setting : settings.all()) {
    if (may_differ(setting)) continue;
    const std::optional<Value> value = setting.value();
    shared.push_back(value ? fmt::format("--{} {}", setting.name, to_text(*value)) : "no --" + setting.name);
  }
  return shared;
}

void require_agreement(const std::vector<std::string>& settings, const Ranks& ranks) {
  const auto first_to_differ = [&](const std::string& text) {
    return ranks.first_to_differ(static_cast<std::int64_t>(std::hash<std::string>()(text)));
  };
  if (!first_to_differ(fmt::format("{}", fmt::join(settings, "\n")))) return;
  for (const std::string& setting : settings) {
    if (const std::optional<int> rank = first_to_differ(setting)) {
      const std::vector<std::string> all = ranks.from_each(setting);
      throw input_error(
          "rank {} has '{}', and rank 0 has '{}'\nThe ranks of a launch are one job. For separate runs, "
          "launch each by itself, as in a Slurm array.",
          *rank, all[*rank], all[0]);
    }
  }
}

}  // namespace infogeo::drivers
