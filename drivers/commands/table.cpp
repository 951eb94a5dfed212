#include <algorithm>

#include "drivers/commands/command.hpp"
#include "drivers/commands/options.hpp"

namespace infogeo::drivers {

Command reading_tables(Command command) {
  const auto options = std::make_shared<TableOptions>();
  command.declare = [options, declare = std::move(command.declare)](SettingList& list) {
    list.read_tables_with(options);
    declare(list);
    if (std::ranges::none_of(list.all(), [](const Setting& setting) {
          return setting.is_positional() || setting.placeholder.ends_with("ARRAY");
        }))
      return;
    declare_table_layout(list, *options, Setting::Role::operational);
    declare_table_columns(list, *options);
  };
  return command;
}

std::vector<Command> all_commands() {
  std::vector<Command> commands;
  for (const std::vector<Command>& group : {corpus_commands(), topic_commands(), topic_reading_commands()})
    commands.insert(commands.end(), group.begin(), group.end());
  for (const std::vector<Command>& group :
       {mixture_commands(), spd_commands(), manifold_commands(), search_commands(), analysis_commands(),
        feature_commands(), gaussian_commands(), simplex_commands(), family_commands(),
        neighbourhood_commands(), net_commands(), tangent_commands(), net_neighbour_commands(),
        policy_commands(), ica_commands()})
    std::ranges::transform(group, std::back_inserter(commands), reading_tables);
  commands.insert(commands.end(), {reading_tables(nes_minimize_command()), nes_export_command(),
                                   info_command(), doctor_command(), bench_command()});
  return commands;
}

Report run_on(const Command& command, const RuntimeSettings& common, Runtime& runtime) {
  // Even a command that needs no GPU must not ignore the request.
  if (common.device == DeviceChoice::cuda && command.name != "doctor") runtime.device();
  return command.run(runtime);
}

}  // namespace infogeo::drivers
