#include "drivers/commands/evolution/options.hpp"

#include "drivers/commands/policies/options.hpp"
#include "engine/io/errors.hpp"

namespace infogeo::evolution {

void declare(SettingList& list, SpaceSettings& space) {
  list.integer("dim", space.dim, {1, SearchSpace::most_parameters}, "Number of parameters")
      .by_default("that of --parameters or an array")
      .operational();
  list.input("parameters", space.parameters, "FILE",
             "CSV table with the columns name, start, sigma, lower, upper and scale (linear or log)")
      .operational();
  list.input("x0", space.x0, "VALUE|ARRAY", "Where the search starts")
      .by_default("0, or a built-in objective's custom")
      .operational();
  list.input("sigma0", space.sigma0, "VALUE|ARRAY", "The first standard deviation")
      .by_default("a quarter of the box, or of a start above 1000; else 1 or the custom")
      .operational();
  list.input("lower", space.lower, "VALUE|ARRAY", "Lower bounds").by_default("none").operational();
  list.input("upper", space.upper, "VALUE|ARRAY", "Upper bounds").by_default("none").operational();
}

void declare(SettingList& list, SearchSettings& search) {
  list.choice(
      "method", search.method,
      "path-xnes is xNES with evolution paths; snes learns no correlations, and suits large dimensions");
  list.integer("population", search.population, {2, 1 << 24}, "Candidates in a generation")
      .by_default("4 + 3 ln d");
  list.real("mean-rate", search.mean_rate, {0, 1}, "Learning rate of the mean").by_default("the method's");
  list.real("scale-rate", search.scale_rate, {0, 1}, "Learning rate of the step size")
      .by_default("the method's");
  list.real("shape-rate", search.shape_rate, {1e-9, 1}, "Learning rate of the correlations")
      .by_default("the method's");
  list.flag("adaptation-sampling", search.adaptation_sampling,
            "xnes: raise the scale's rate while that would have ranked better");
  list.integer("restarts", search.restarts, {0, 1000},
               "How often to begin anew, with twice the population, when a search ends");
  list.flag("maximize", search.maximize, "Seek the greatest value");
  list.real("target", search.target, {-1e308, 1e308}, "Stop at a value this good").by_default("none");
  list.real("tolerance", search.tolerance, {0, 1},
            "A search has converged when every standard deviation is this fraction of its first");
  list.integer("max-evaluations", search.max_evaluations, {1, Index{1} << 53},
               "Begin no generation that would go beyond this")
      .by_default("100000 d, or 1000 generations if that is more")
      .budget();
}

void require_in_range(SearchSettings search) {
  SettingList list;
  list.include(search);
  list.adopt(list.recorded());
}

void ObjectiveChoice::declare(SettingList& list) {
  list.text(
      "objective", name, "NAME",
      "A built-in function: sphere, ellipsoid, rotated-ellipsoid, rosenbrock, bbob:FUNCTION:INSTANCE, ...");
  // Files are matched by content.
  list.input("plugin", user.plugin, "FILE", "A shared library that evaluates batches").operational();
  list.text("command", user.command, "'PROGRAM ARGS'",
            "A program that stays running, reads a candidate a line and answers each with its value");
  list.text("run", user.run, "'PROGRAM ARGS'",
            "A program started for each candidate in a folder of its own, with each {name} filled in");
  list.text("plugin-argument", user.plugin_argument, "TEXT", "Given to the plug-in when it is opened");
  list.flag("journal", user.journal,
            "Journal a host plug-in's evaluations, and call it with one point at a time")
      .operational();
  list.input("template", user.input_template, "FILE",
             "For --run: copied to each folder, with each {name} filled in")
      .operational();
  list.text("value-regex", user.value_regex, "REGEX",
            "For --run: the first group of its last match is the value; without it, the last line is");
  list.text("value-file", user.value_file, "NAME",
            "For --run: look for the value in this file, not in the output");
  list.integer("workers", user.workers, {1, 4096}, "Programs at work at once, per rank")
      .by_default("1")
      .operational();
  list.duration("eval-timeout", user.eval_timeout, "End a program that takes longer over one candidate")
      .by_default("none")
      .operational();
  list.choice("on-failure", user.on_failure,
              "When a program gives no finite value: rank the point last, try again first, or end the job")
      .operational();
  list.integer("retries", user.retries, {1, 100}, "Further tries, with --on-failure retry")
      .by_default("2")
      .operational();
  list.include(policy.task);
  list.text("hidden", policy.hidden, "N,N,...",
            "With an environment: the widths of the policy's hidden layers")
      .by_default("none");
  list.integer("episodes", policy.episodes, {1, 1 << 20},
               "With an environment: the episodes that score each policy")
      .by_default("16");
}

void ObjectiveChoice::check() const {
  const int chosen = !name.empty() + !user.plugin.empty() + !user.command.empty() + !user.run.empty() +
                     bool{function} + policy.task.is_given();
  if (chosen != 1) {
    throw input_error("{}\nGive one of {}, {}, {}, {} and {}.",
                      chosen == 0 ? "there is nothing to minimise" : "several objectives are given",
                      key("objective"), key("plugin"), key("command"), key("run"), key("env"));
  }
  const auto only_with = [](const std::string& owner, bool has_owner, const std::string& flag,
                            bool has_flag) {
    if (has_flag && !has_owner) throw input_error("{} is only for {}\nLeave it out.", flag, owner);
  };
  const bool is_program = !user.command.empty() || !user.run.empty();
  only_with(key("plugin"), !user.plugin.empty(), key("plugin-argument"), !user.plugin_argument.empty());
  only_with(fmt::format("{}, {} and {}", key("plugin"), key("command"), key("run")),
            is_program || !user.plugin.empty(), key("journal"), user.journal);
  only_with(fmt::format("{} and {}", key("env"), key("env-plugin")), policy.task.is_given(),
            "a setting of episodes or policies", policy.has_details());
  only_with(key("run"), !user.run.empty(), key("template"), !user.input_template.empty());
  only_with(key("run"), !user.run.empty(), key("value-regex"), !user.value_regex.empty());
  only_with(key("run"), !user.run.empty(), key("value-file"), !user.value_file.empty());
  only_with(fmt::format("{} and {}", key("command"), key("run")), is_program, key("workers"),
            user.workers.value_or(1) != 1);
  only_with(fmt::format("{} and {}", key("command"), key("run")), is_program, key("eval-timeout"),
            user.eval_timeout.has_value());
  only_with(fmt::format("{} and {}", key("command"), key("run")), is_program, key("on-failure"),
            user.on_failure != OnFailure::worst);
  only_with(key("on-failure", "retry"), user.on_failure == OnFailure::retry, key("retries"),
            user.retries.has_value());
  if (user.eval_timeout == 0.0)
    throw input_error("{} is 0\nGive a longer time, or leave it out for no limit.", key("eval-timeout"));
  if (user.value_file.starts_with('/'))
    throw input_error(
        "{} is an absolute path, which candidates would share\nName a file in the candidate's folder.",
        key("value-file"));
}

}  // namespace infogeo::evolution
