
#include <algorithm>

#include "drivers/commands/evolution/options.hpp"
#include "drivers/commands/run_report.hpp"
#include "engine/evolution/objectives/journal.hpp"
#include "engine/evolution/search_job.hpp"
#include "engine/io/errors.hpp"
#include "engine/runtime/shared_input.hpp"
#include "kernels/test_functions.hpp"

namespace infogeo::drivers {
namespace {

using evolution::ObjectiveChoice;
using evolution::OpenObjective;
using evolution::SearchJob;
using evolution::SearchProgress;
using evolution::SearchSpace;

struct MinimizeSettings {
  evolution::SpaceSettings space;
  ObjectiveChoice objective;
  evolution::SearchSettings search;
  RunSettings run;
  bool accepts_changes = false;

  void declare(SettingList& list) {
    list.include(space);
    list.include(objective);
    list.include(search);
    list.include(run).optional().by_default("none");
    list.flag("accept-changes", accepts_changes,
              "Resume although the objective's files have changed; its best value is forgotten")
        .operational();
  }
};

evolution::SpaceDefaults space_defaults(const ObjectiveChoice& objective) {
  if (objective.name.empty()) return {};
  const CustomaryStart custom = customary_start(objective.name);
  return {custom.start, custom.sigma};
}

/// Collective. If there is a `loss`, it is the objective, and must outlive the result.
OpenObjective open_objective(const ObjectiveChoice& choice, std::optional<policies::PolicyLoss>& loss,
                             const evolution::ObjectiveContext& context) {
  if (loss) {
    const auto evaluate = [&policy = *loss](const evolution::Candidates& candidates, double* values) {
      policy.evaluate(candidates.points, values);
      return true;
    };
    return open_function(evaluate, {{"environment", loss->identity()}}, context);
  }
  if (!choice.name.empty()) return open_built_in(choice.name, context);
  if (!choice.function) return open_user_objective(choice.user, context);
  OpenObjective callers = open_function(choice.function, {{"kind", "function"}}, context);
  callers.may_change_unseen = true;
  return callers;
}

std::string describe_best(double best_value, const std::vector<double>& best_x, const SearchSpace& space) {
  constexpr std::size_t most_shown = 20;
  if (std::isnan(best_value)) return "";
  std::string text = fmt::format("The best value is {:.12g}, at\n", best_value);
  for (std::size_t j = 0; j < std::min(best_x.size(), most_shown); ++j)
    text += fmt::format("  {} = {}\n", printable(space.name_of(static_cast<Index>(j))), best_x[j]);
  if (best_x.size() > most_shown)
    text += fmt::format("  and {} more, which --json and -o give\n", best_x.size() - most_shown);
  return text;
}

Report report_search(const MinimizeSettings& settings, const SearchJob& job, const RunResult& run,
                     const std::string& last_failure, Runtime& runtime) {
  const SearchProgress& progress = job.optimiser().progress();
  const std::vector<double> best_x = job.optimiser().best_x();
  const RunStatus& status = run.status;
  const std::string& output = settings.run.output.label;
  Report report{{{"best_value", progress.best_value},
                 {"best_x", best_x},
                 {"evaluations", progress.evaluations},
                 {"generations", progress.generations},
                 {"stop_reason", status.stop_reason},
                 {"complete", status.complete},
                 {"failures", progress.failures},
                 {"restarts", progress.restarts},
                 {"population", progress.population},
                 {"method", name_of(settings.search.method)},
                 {"seconds", run.seconds},
                 {"device", runtime.device().kind()},
                 {"ranks", runtime.ranks().size()}}};
  if (!output.empty()) report.json["file"] = output;
  if (!job.space().names.empty()) report.json["names"] = job.space().names;
  if (job.objective().optimum) report.json["optimum"] = *job.objective().optimum;
  report.text = fmt::format("Stopped ({}) after {} evaluations in {} generations{}.\n{}", status.stop_reason,
                            progress.evaluations, progress.generations,
                            progress.restarts > 0 ? fmt::format(" and {} restarts", progress.restarts) : "",
                            describe_best(progress.best_value, best_x, job.space()));
  if (progress.failures > 0)
    report.warnings.push_back(
        fmt::format("{} of the {} evaluations failed{}", progress.failures, progress.evaluations,
                    last_failure.empty() ? "" : "; the last: " + printable(worded(last_failure))));
  if (status.stop_reason == "failing" && !output.empty())
    report.warnings.emplace_back(
        fmt::format("once the objective is mended, {} {} goes on", key("resume"), key("accept-changes")));
  if (status.stop_reason == "flat")
    report.warnings.emplace_back(fmt::format("every value was the same; try a larger {}", key("sigma0")));
  if (status.stop_reason == "diverged")
    report.warnings.emplace_back("the search ran away; the objective may have no optimum without bounds");
  if (!status.complete) {
    report.status = output.empty() ? failure : stopped_early;
    report.text += output.empty() ? "Nothing was saved; with -o, a search can be resumed.\n"
                                  : "There is a checkpoint; add --resume to go on.\n";
  }
  return report;
}

/// Throws, after saving its state, if no evaluation ever succeeds.
Report minimize(const MinimizeSettings& given, Runtime& runtime) {
  MinimizeSettings settings = given;
  const Ranks& ranks = runtime.ranks();
  settings.objective.check();
  std::vector<Source> inputs = settings.space.sources();
  for (const Source& input : inputs) require_same_on_all_ranks(ranks, input);
  std::ranges::copy(settings.objective.policy.task.sources(), std::back_inserter(inputs));
  std::ranges::copy(settings.objective.user.sources(), std::back_inserter(inputs));
  std::optional<policies::PolicyLoss> loss;
  if (settings.objective.policy.task.is_given()) {
    const Index weights = loss.emplace(settings.objective.policy, runtime).weights();
    if (settings.space.dim.value_or(weights) != weights)
      throw input_error("{} is {}, but the policy has {} weights\nLeave it out.", key("dim"),
                        *settings.space.dim, weights);
    settings.space.dim = weights;
  }
  ranks.on_each(
      [&] { std::ranges::copy(settings.objective.user.program_files(), std::back_inserter(inputs)); });
  Run run(runtime, settings.run, inputs);
  const Hdf5File* stored = run.open_checkpoint(evolution::search_format);
  SearchSpace space;
  ranks.on_each([&] {
    const std::optional<SearchSpace> earlier =
        stored != nullptr ? std::optional(evolution::stored_space(*stored)) : std::nullopt;
    space =
        read_search_space(settings.space, space_defaults(settings.objective), earlier ? &*earlier : nullptr);
  });
  const std::optional<Index> given_budget = settings.search.max_evaluations;
  settings.search.complete(space.size());
  if (stored != nullptr) {
    require_same_space(space, *stored);
    require_same(run, settings);
    settings.search.max_evaluations = run.resumed_budget("max-evaluations", given_budget);
  }
  run.plan_checkpoints(8 * space.size() *
                       (12 + (settings.search.method == evolution::Method::snes ? 0 : space.size())));

  const Sink& output = settings.run.output;
  const OpenObjective objective = open_objective(settings.objective, loss,
                                                 {.space = space,
                                                  .population = *settings.search.population,
                                                  .output = output.memory ? "" : output.label,
                                                  .resumes = settings.run.resume,
                                                  .runtime = runtime,
                                                  .overwrite = output.overwrite,
                                                  .accepts_changes = settings.accepts_changes,
                                                  .continues = stored != nullptr,
                                                  .settings = recorded_settings(settings.objective)});
  SearchJob job(settings.search, space, objective, run, runtime);
  if (stored != nullptr) job.resume(*stored, settings.accepts_changes);
  const RunResult result = run.finish(job, recorded_settings(settings));
  const std::string last_failure = job.last_failure();
  Report report = report_search(settings, job, result, last_failure, runtime);
  if (!result.status.complete) return report;

  ranks.try_on_each([&] { objective.objective->finish(); });
  const SearchProgress& progress = job.optimiser().progress();
  if (const Index count = progress.evaluations; count > 0 && progress.failures == count) {
    throw Error(fmt::format("all {} evaluations failed, or gave NaN or an infinity\n{}", count,
                            last_failure.empty() ? "Check the objective at the start, and the bounds."
                                                 : "The last: " + last_failure));
  }
  return report;
}

struct ExportJournalSettings {
  Source state;
  Sink output;

  void declare(SettingList& list) {
    list.argument("state", state, "The search's -o file, beside which its journal lies");
    list.output(output, "The evaluations: .csv, .csv.gz, .h5 or .npy").required();
  }
};

Report export_evaluations(const ExportJournalSettings& settings, Runtime& runtime) {
  const evolution::ExportSummary summary =
      evolution::export_journal(settings.state.path(), settings.output, runtime);
  return {{{"output", settings.output.label},
           {"evaluations", summary.evaluations},
           {"failures", summary.failures}},
          fmt::format("Wrote {}: {} evaluations, of which {} failed\n", settings.output.label,
                      summary.evaluations, summary.failures)};
}

}  // namespace

Command nes_minimize_command(evolution::HostFunction function) {
  MinimizeSettings defaults;
  defaults.objective.function = std::move(function);
  return make_command("nes minimize", "Minimise a black box by natural evolution strategies",
                      "--objective rosenbrock --dim 10 --target 1e-8 -o search.h5", minimize, defaults);
}

Command nes_export_command() {
  return make_command("nes export", "Write every evaluation in a search's journal as a table",
                      "state.h5 -o evaluations.csv", export_evaluations);
}

}  // namespace infogeo::drivers
