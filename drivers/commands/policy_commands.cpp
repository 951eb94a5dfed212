#include <fmt/format.h>

#include "drivers/commands/run_report.hpp"
#include "engine/policies/training.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::drivers {
namespace {

void report_returns(const policies::Returns& returns, Report& report) {
  report.json.update({{"mean_return", returns.mean},
                      {"standard_error", returns.standard_error},
                      {"least_return", returns.least},
                      {"most_return", returns.most},
                      {"mean_length", returns.mean_length}});
  report.text +=
      fmt::format("Mean return {:.6g}{} over {} fresh episodes, from {:.6g} to {:.6g}\n", returns.mean,
                  returns.episodes > 1 ? fmt::format(" +- {:.2g}", returns.standard_error) : "",
                  returns.episodes, returns.least, returns.most);
}

Report train_policy(const policies::TrainSettings& settings, Runtime& runtime) {
  const policies::TrainResult result = policies::train(settings, runtime);
  const RunResult& run = result.run;
  Report report{{{"file", settings.run.output.label},
                 {"environment_steps", result.environment_steps},
                 {"episodes", result.episodes},
                 {"parameters", result.parameters},
                 {"method", settings.learning.method}},
                fmt::format("{}: {} parameters after {} updates of {} and {} environment steps, in {:.1f} s "
                            "(stop reason: {})\n",
                            settings.run.output.label, result.parameters, run.steps, settings.learning.method,
                            result.environment_steps, run.seconds, run.status.stop_reason)};
  if (result.returns) report_returns(*result.returns, report);
  if (result.target && run.status.stop_reason == "budget")
    report.warnings.push_back(fmt::format("the target of {} was not confirmed; {} with a larger {} goes on",
                                          *result.target, key("resume"), key("max-environment-steps")));
  report_run(run, runtime, report);
  return report;
}

Report evaluate_policy(const policies::EvalSettings& settings, Runtime& runtime) {
  Report report{{{"episodes", settings.episodes}, {"greedy", settings.greedy}}};
  report_returns(policies::evaluate(settings, runtime), report);
  if (!settings.output.label.empty()) report.json["output"] = settings.output.label;
  return report;
}

Report act_by_policy(const policies::ActSettings& settings, Runtime& runtime) {
  const Index observations = policies::act(settings, runtime);
  return {{{"output", settings.output.label}, {"observations", observations}},
          fmt::format("Wrote {}: actions for {} observations\n", settings.output.label, observations)};
}

}  // namespace

std::vector<Command> policy_commands() {
  return {make_command("policy train", "Learn to act in an environment by natural policy gradients",
                       "--env cartpole -o policy.h5", train_policy),
          make_command("policy eval", "Score a policy in fresh episodes", "policy.h5 -o episodes.csv",
                       evaluate_policy),
          make_command("policy act", "Give a policy's actions", "policy.h5 states.csv -o actions.csv",
                       act_by_policy)};
}

}  // namespace infogeo::drivers
