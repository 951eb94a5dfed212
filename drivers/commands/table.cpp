#include "drivers/commands/command.hpp"

namespace infogeo::drivers {

std::vector<Command> all_commands() {
  std::vector<Command> commands;
  for (const std::vector<Command>& group :
       {corpus_commands(), topic_commands(), topic_reading_commands(), mixture_commands(), spd_commands(),
        manifold_commands(), pattern_commands(), feature_commands(), gaussian_commands(), simplex_commands(),
        family_commands(), neighbourhood_commands(), net_commands(), tangent_commands(), policy_commands(),
        ica_commands()})
    commands.insert(commands.end(), group.begin(), group.end());
  commands.insert(commands.end(), {nes_minimize_command(), nes_export_command(), info_command(),
                                   doctor_command(), bench_command()});
  return commands;
}

Report run_on(const Command& command, const RuntimeSettings& common, Runtime& runtime) {
  // Even a command that needs no GPU must not ignore the request.
  if (common.device == "cuda" && command.name != "doctor") runtime.device();
  return command.run(runtime);
}

}  // namespace infogeo::drivers
