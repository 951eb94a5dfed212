#include "drivers/cli/completion.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

namespace infogeo::drivers {
namespace {

constexpr const char* completion_script = R"(_infogeo() {
  local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} command=${COMP_WORDS[1]} words
  local -A next=(
%NEXT%  )
  if [[ $current == = ]]; then current=; elif [[ $previous == = ]]; then previous=${COMP_WORDS[COMP_CWORD - 2]}; fi
  if ((COMP_CWORD == 1)); then
    words=${next[infogeo]}
  elif ((COMP_CWORD == 2)) && [[ ${next[infogeo $command]-} ]]; then
    words=${next[infogeo $command]}
  else
    [[ ${next[infogeo $command]-} ]] && command+=" ${COMP_WORDS[2]}"
    words=${next[choices $command $previous]-}
    [[ -z $words && $current == -* ]] && words=${next[flags $command]-}
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}
complete -o default -F _infogeo infogeo
)";

struct CompletionSettings {
  void declare(SettingList& /*list*/) {}
};

Report print_completion(const CompletionSettings& /*settings*/, Runtime& /*runtime*/) {
  std::map<std::string, std::vector<std::string>> next;
  std::vector<Command> commands = all_commands();
  commands.push_back(completion_command());
  for (const Command& command : commands) {
    const std::string group = command.name.substr(0, command.name.find(' '));
    if (std::ranges::count(next["infogeo"], group) == 0) next["infogeo"].push_back(group);
    if (group != command.name) next["infogeo " + group].push_back(command.name.substr(group.size() + 1));

    SettingList list;
    RuntimeSettings common;
    list.include(command);
    list.include(common);
    std::vector<std::string>& flags = next["flags " + command.name] = {"--config", "--help", "--json"};
    for (const Setting& setting : list.all()) {
      if (setting.is_positional()) continue;
      flags.push_back("--" + setting.name);
      if (!setting.alias.empty()) flags.push_back("--" + setting.alias);
      if (!setting.choices.empty())
        next[fmt::format("choices {} --{}", command.name, setting.name)] = setting.choices;
    }
  }
  std::string table;
  for (const auto& [key, words] : next) table += fmt::format("    ['{}']='{}'\n", key, fmt::join(words, " "));
  std::string script = completion_script;
  script.replace(script.find("%NEXT%"), 6, table);
  return {{{"script", script}}, script};
}

}  // namespace

Command completion_command() {
  return make_command("completion", "Print what makes bash complete these commands", "> infogeo.bash",
                      print_completion);
}

}  // namespace infogeo::drivers
