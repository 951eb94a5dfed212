#include "engine/evolution/objectives/own_objective.hpp"

#include <fmt/format.h>

#include <fstream>
#include <sstream>

#include "engine/evolution/objectives/plugin.hpp"
#include "engine/evolution/objectives/pool.hpp"
#include "engine/evolution/objectives/simulation.hpp"
#include "engine/io/checksum.hpp"
#include "engine/io/input_path.hpp"
#include "engine/runtime/shared_input.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::evolution {
namespace {

std::string whole_file(const std::string& path) {
  require_readable_file(path);
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return std::move(bytes).str();
}

std::string content_digest(std::string_view bytes) {
  return fmt::format("{:08x}-{}", crc_of(bytes), bytes.size());
}

/// Null if there is none to keep.
std::unique_ptr<Journal> journal_for(const ObjectiveSettings& settings, const ObjectiveContext& context,
                                     Attributes identity, const std::string& files = "") {
  clear_old_journal(context);
  if (context.output.empty() || (!settings.plugin.empty() && !settings.journal)) return nullptr;
  identity.merge(recorded_settings(settings));
  return std::make_unique<Journal>(context, identity, files);
}

OpenObjective open_plugin(const ObjectiveSettings& settings, const ObjectiveContext& context) {
  Device& device = context.runtime.device();
  OpenObjective opened;
  std::unique_ptr<PluginObjective> plugin;
  context.runtime.ranks().try_on_each([&] {
    opened.identity["plugin_digest"] = content_digest(whole_file(settings.plugin));
    plugin = std::make_unique<PluginObjective>(settings, context, device);
  });
  plugin->keep(journal_for(settings, context, opened.identity));
  opened.objective = std::move(plugin);
  return opened;
}

OpenObjective open_programs(const ObjectiveSettings& settings, const ObjectiveContext& context) {
  const Ranks& ranks = context.runtime.ranks();
  OpenObjective opened;
  std::vector<std::unique_ptr<Worker>> workers(settings.workers.value_or(1));
  const Index all = ranks.sum(std::ssize(workers));
  std::optional<SharedFiles> shared;
  ranks.on_each([&] {
    if (all > 1) shared.emplace(settings.program_files(true));
    if (!context.output.empty() || ranks.size() > 1)
      opened.program_files = describe_files(settings.program_files());
    if (!settings.command.empty()) {
      std::vector<std::string> words = split_words(settings.command);
      words[0] = find_program(words[0]);
      for (auto& worker : workers) worker = make_command_worker(words);
      return;
    }
    std::string input;
    if (!settings.input_template.empty()) {
      input = whole_file(settings.input_template);
      opened.identity["template_digest"] = content_digest(input);
    }
    const auto simulation = std::make_shared<Simulation>(settings, context, input);
    for (auto& worker : workers) worker = make_run_worker(simulation);
  });
  const std::vector<std::string> seen = ranks.from_each(opened.program_files);
  ranks.on_each([&] {
    if (const std::optional<std::string> file = changed_file(seen[0], opened.program_files))
      throw InputError(fmt::format(
          "{} is not the same file here as on rank 0\nGive every rank the same objective.", *file));
  });
  if (all > context.population) {
    context.runtime.warn(fmt::format(
        "{0} workers outnumber the population of {1}, so {2} will be idle; {3} {0} would use them all", all,
        context.population, all - context.population, key("population")));
  }
  opened.objective = std::make_unique<WorkerPool>(
      std::move(workers), settings, journal_for(settings, context, opened.identity, opened.program_files),
      std::move(shared));
  return opened;
}

}  // namespace

OpenObjective open_own_objective(const ObjectiveSettings& settings, const ObjectiveContext& context) {
  if (settings.journal && context.output.empty())
    throw InputError(fmt::format("{} is kept beside the state file, and there is none\nAdd {} state.h5.",
                                 key("journal"), key("output")));
  for (const std::string& path : settings.paths()) require_same_on_all_ranks(context.runtime.ranks(), path);
  return settings.plugin.empty() ? open_programs(settings, context) : open_plugin(settings, context);
}

}  // namespace infogeo::evolution
