#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <thread>

#include "drivers/cli/agreement.hpp"
#include "drivers/cli/arguments.hpp"
#include "drivers/cli/completion.hpp"
#include "drivers/commands/command.hpp"
#include "engine/io/errors.hpp"
#include "engine/io/text/spelling.hpp"
#include "engine/runtime/placement.hpp"
#include "engine/runtime/signals.hpp"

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

class ResultOutput {
 public:
  /// NCCL, UCX and plug-ins log to standard output. If the result is to be alone there, they get standard
  /// error.
  explicit ResultOutput(bool alone)
      : stream_(alone ? fdopen(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3), "w") : stdout) {
    if (alone) dup2(STDERR_FILENO, STDOUT_FILENO);
  }

  void print(const std::string& text) const {
    if (stream_ == nullptr) throw Error("cannot write to standard output: it is closed");
    if (std::fwrite(text.data(), 1, text.size(), stream_) != text.size() || std::fflush(stream_) != 0)
      throw Error(fmt::format("cannot write to standard output: {}", std::strerror(errno)));
  }

 private:
  std::FILE* stream_;
};

ExitStatus status_of(const std::exception& error) {
  return dynamic_cast<const InputError*>(&error) != nullptr ? bad_input : failure;
}

/// Says what went wrong, once for all ranks, and ends the job if the others are still at work.
ExitStatus report_failure(const std::exception& error, const Ranks& ranks) {
  const ExitStatus status = status_of(error);
  ranks.fail(dynamic_cast<const std::bad_alloc*>(&error) != nullptr ? "out of memory" : error.what(), status);
  return status;
}

struct ReportedFailure : std::exception {
  explicit ReportedFailure(ExitStatus given) : status(given) {}
  ExitStatus status;
};

bool is_standard_output(const std::optional<Value>& path) {
  std::error_code absent;
  return path && std::filesystem::equivalent(to_text(*path), "/dev/stdout", absent);
}

/// What the command line asks for. It is read before MPI starts, which help and the version do not need.
struct Request {
  explicit Request(const std::vector<std::string>& words) {
    try {
      read(words);
    } catch (const std::exception&) {
      failure = std::current_exception();
    }
  }

  std::optional<std::string> text;  // to print in place of running a command
  std::exception_ptr failure;       // for the ranks to report together
  Command command;
  RuntimeSettings common;
  bool json = false;
  std::vector<std::string> shared;  // what every rank must have alike

 private:
  void read(const std::vector<std::string>& words);
  void read_flags(const std::vector<std::string>& arguments) {
    SettingList settings;
    settings.include(command);
    settings.include(common);
    settings.flag("json", json, "Print the result as one JSON object");
    text = parse_arguments({command.name, command.summary, command.example}, settings, arguments);
    shared = shared_settings(command.name, settings);
    for (const Setting& setting : settings.all()) {
      if (json && setting.letter == 'o' && is_standard_output(setting.value()))
        throw InputError(
            "-o names standard output, where --json prints the result\nGive -o a file of its own.");
    }
  }
};

void Request::read(const std::vector<std::string>& words) {
  std::vector<Command> commands = all_commands();
  commands.push_back(completion_command());
  const std::string first = words.empty() ? "" : words[0];
  const std::string second = words.size() < 2 ? "" : words[1];
  std::vector<std::string> names;
  for (const Command& candidate : commands) {
    const int length = candidate.name == first ? 1 : 2;
    if (length == 1 || candidate.name == fmt::format("{} {}", first, second)) {
      command = candidate;
      return read_flags({words.begin() + length, words.end()});
    }
    names.push_back(candidate.name);
  }

  const auto asks_for_help = [](const std::string& word) {
    return word == "--help" || word == "-h" || word == "help";
  };
  if (first == "--version") {
    text = "infogeo " INFOGEO_VERSION "\n";
    return;
  }
  if (const std::string list = overview(commands, asks_for_help(first) ? "" : first); !list.empty()) {
    if (asks_for_help(first) || asks_for_help(second)) {
      text = list;
      return;
    }
    if (second.empty()) throw InputError("a command is needed\n" + list);
  }
  const std::string typed = second.empty() || second.starts_with('-') ? first : first + " " + second;
  throw input_error("unknown command '{}'\nDid you mean '{}'? 'infogeo --help' lists them all.", typed,
                    nearest(typed, names));
}

ExitStatus run_command(const Request& request, const Ranks& ranks, const ResultOutput& output,
                       Stopwatch since_start) {
  if (request.failure) std::rethrow_exception(request.failure);
  require_agreement(request.shared, ranks);
  Runtime runtime(ranks, request.common, since_start);
  try {
    const Report report = run_on(request.command, request.common, runtime);
    if (ranks.is_root()) output.print(request.json ? json_text(report.json) + "\n" : report.text);
    for (const std::string& warning : report.warnings) runtime.warn(warning);
    return static_cast<ExitStatus>(ranks.from_each(report.status)[0]);
  } catch (const std::exception& error) {
    // Before the runtime ends, since NCCL then waits for the other ranks of the node.
    throw ReportedFailure(report_failure(error, ranks));
  }
}

ExitStatus run_job(const std::vector<std::string>& words) {
  const Stopwatch since_start;
  handle_signals();
  const Request request(words);
  const ResultOutput output(request.json);
  const Launcher launcher = Launcher::of_this_process();
  if (request.text) {
    if (launcher.rank == 0) output.print(*request.text);
    return done;
  }
  const Ranks ranks;
  if (ranks.launch_problem() && launcher.rank != 0) {
    // The launcher may kill the first task as soon as we exit. Without a size, that task knows of no problem.
    if (!launcher.size) print_error(*ranks.launch_problem());
    std::this_thread::sleep_for(std::chrono::seconds(2));
    return bad_input;
  }
  try {
    if (ranks.launch_problem() && request.command.name != "doctor") throw InputError(*ranks.launch_problem());
    return run_command(request, ranks, output, since_start);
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
  } catch (const std::exception& error) {
    infogeo::print_error(error.what());
    return infogeo::drivers::status_of(error);
  }
}
