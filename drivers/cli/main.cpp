#include <fmt/format.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <thread>

#include "drivers/cli/arguments.hpp"
#include "drivers/cli/completion.hpp"
#include "drivers/commands/command.hpp"
#include "engine/io/text/spelling.hpp"
#include "engine/runtime/environment.hpp"
#include "engine/runtime/signals.hpp"
#include "engine/runtime/slurm.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::drivers {
namespace {

/// Empty if no command starts with `group`.
std::string overview(const std::vector<Command>& commands, const std::string& group) {
  std::string listed;
  for (const Command& command : commands) {
    if (group.empty() || command.name.starts_with(group + " ")) {
      listed += fmt::format("  {:<19} {}\n", command.name, command.summary);
    }
  }
  if (listed.empty()) return "";
  return "Machine learning with the Fisher metric, on one core or many GPUs.\n"
         "Usage: infogeo COMMAND [OPTIONS], alone or under mpirun or 'srun --mpi=pmix'\n\nCommands:\n" +
         listed + "\n'infogeo COMMAND --help' lists a command's options, with an example.\n";
}

void print(const Ranks& ranks, const std::string& text) {
  if (!ranks.is_root()) return;
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw Error(fmt::format("cannot write to standard output: {}", std::strerror(errno)));
  }
}

/// Says what went wrong, once for all ranks, and ends the job if the others are still at work.
ExitStatus report_failure(const std::exception& error, const Ranks& ranks) {
  const ExitStatus status = dynamic_cast<const InputError*>(&error) != nullptr ? bad_input : failure;
  ranks.fail(dynamic_cast<const std::bad_alloc*>(&error) != nullptr ? "out of memory" : error.what(), status);
  return status;
}

struct ReportedFailure : std::exception {
  explicit ReportedFailure(ExitStatus given) : status(given) {}
  ExitStatus status;
};

ExitStatus run_command(const Command& command, const std::vector<std::string>& arguments, const Ranks& ranks,
                       Stopwatch since_start) {
  SettingList settings;
  RuntimeSettings common;
  bool json = false;
  command.declare(settings);
  common.declare(settings);
  settings.flag("json", json, "Print the result as one JSON object");
  if (const auto help =
          parse_arguments({command.name, command.summary, command.example}, settings, arguments)) {
    print(ranks, *help);
    return done;
  }
  Runtime runtime(ranks, common, since_start);
  try {
    const Report report = run_on(command, common, runtime);
    print(ranks, json ? json_text(report.json) + "\n" : report.text);
    for (const std::string& warning : report.warnings) runtime.warn(warning);
    return static_cast<ExitStatus>(ranks.from_each(report.status)[0]);
  } catch (const std::exception& error) {
    // Before the runtime ends, since NCCL then waits for the other ranks of the node.
    throw ReportedFailure(report_failure(error, ranks));
  }
}

ExitStatus dispatch(const std::vector<std::string>& words, const Ranks& ranks, Stopwatch since_start) {
  std::vector<Command> commands = all_commands();
  commands.push_back(completion_command());
  const std::string first = words.empty() ? "" : words[0];
  const std::string second = words.size() < 2 ? "" : words[1];
  std::vector<std::string> names;
  for (const Command& command : commands) {
    const int length = command.name == first ? 1 : 2;
    if (length == 1 || command.name == fmt::format("{} {}", first, second)) {
      return run_command(command, {words.begin() + length, words.end()}, ranks, since_start);
    }
    names.push_back(command.name);
  }

  const auto asks_for_help = [](const std::string& word) {
    return word == "--help" || word == "-h" || word == "help";
  };
  if (first == "--version") {
    print(ranks, "infogeo " INFOGEO_VERSION "\n");
    return done;
  }
  if (const std::string list = overview(commands, asks_for_help(first) ? "" : first); !list.empty()) {
    if (asks_for_help(first) || asks_for_help(second)) {
      print(ranks, list);
      return done;
    }
    if (second.empty()) throw InputError("a command is needed\n" + list);
  }
  const std::string typed = second.empty() || second.starts_with('-') ? first : first + " " + second;
  throw InputError(fmt::format("unknown command '{}'\nDid you mean '{}'? 'infogeo --help' lists them all.",
                               typed, nearest(typed, names)));
}

ExitStatus run_job(const std::vector<std::string>& words) {
  const Stopwatch since_start;
  handle_signals();
  if (const std::optional<std::string> problem = slurm_step_lacks_pmix()) {
    if (environment_integer("SLURM_PROCID").value_or(0) != 0) {
      std::this_thread::sleep_for(
          std::chrono::seconds(2));  // srun may kill the first task as soon as we exit
      return bad_input;
    }
    if (words.empty() || words[0] != "doctor") throw InputError(*problem);
  }
  const Ranks ranks;
  try {
    return dispatch(words, ranks, since_start);
  } catch (const ReportedFailure& reported) {
    return reported.status;
  } catch (const std::exception& error) {
    return report_failure(error, ranks);
  }
}

}  // namespace
}  // namespace infogeo::drivers

int main(int count, char** values) {
  try {
    return infogeo::drivers::run_job({values + 1, values + count});
  } catch (const std::exception& error) {  // the ranks could not be joined
    infogeo::print_error(error.what());
    return infogeo::drivers::bad_input;
  }
}
