#pragma once

// The commands, which the program, the C++ library and Python all run.

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "drivers/commands/formatting.hpp"
#include "drivers/commands/options.hpp"
#include "engine/corpus/corpus_file.hpp"
#include "engine/evolution/objective.hpp"
#include "engine/geometry/user_function.hpp"
#include "engine/policies/environment.hpp"
#include "engine/runtime/runtime.hpp"

namespace infogeo::drivers {

enum ExitStatus { done = 0, failure = 1, bad_input = 2, stopped_early = 75 };

/// A command's result, both ways. Only the root's is printed.
struct Report {
  Json json;
  std::string text;
  ExitStatus status = done;
  std::vector<std::string> warnings;  // for standard error, after the result
};

struct Command {
  std::string name;  // one or two words
  std::string summary;
  std::string example;
  std::function<void(SettingList&)> declare;
  std::function<Report(Runtime&)> run;
};

/// A command whose `run` takes what its settings struct declares.
template <class Settings>
Command make_command(std::string name, std::string summary, std::string example,
                     Report (*run)(const Settings&, Runtime&), Settings defaults = {}) {
  auto settings = std::make_shared<Settings>(std::move(defaults));
  return {std::move(name), std::move(summary), std::move(example),
          [settings](SettingList& list) { list.include(*settings); },
          [settings, run](Runtime& runtime) { return run(*settings, runtime); }};
}

/// Gives a command the table flags if it reads an ARRAY, and hands them to its sources.
Command reading_tables(Command command);

/// Each call gives commands with settings of their own.
std::vector<Command> all_commands();
Report run_on(const Command& command, const RuntimeSettings& common, Runtime& runtime);

std::vector<Command> corpus_commands();
std::vector<Command> topic_commands();
std::vector<Command> topic_reading_commands();
std::vector<Command> mixture_commands();
std::vector<Command> spd_commands();
std::vector<Command> manifold_commands();
std::vector<Command> gaussian_commands();
std::vector<Command> simplex_commands();
std::vector<Command> family_commands();
std::vector<Command> neighbourhood_commands();
std::vector<Command> search_commands();
std::vector<Command> analysis_commands();
std::vector<Command> feature_commands();
std::vector<Command> net_commands();
std::vector<Command> tangent_commands();
std::vector<Command> net_neighbour_commands();
std::vector<Command> policy_commands();
std::vector<Command> ica_commands();
Command nes_export_command();
Command info_command();
Command doctor_command();
Command bench_command();
Command nes_minimize_command(evolution::HostFunction function = {});

Report describe_corpus(const std::string& path, const CorpusSize& size);
Report describe_mixture(const Source& source, const Runtime& runtime);

}  // namespace infogeo::drivers
