#include <fmt/format.h>

#include "engine/evolution/objectives/choice.hpp"
#include "engine/evolution/objectives/program_files.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::evolution {

void ObjectiveSettings::declare(SettingList& list) {
  list.text(
      "objective", name, "NAME",
      "A built-in function: sphere, ellipsoid, rotated-ellipsoid, rosenbrock, bbob:FUNCTION:INSTANCE, ...");
  // Files are matched by content.
  list.text("plugin", plugin, "FILE", "A shared library that evaluates batches").operational();
  list.text("command", command, "'PROGRAM ARGS'",
            "A program that stays running, reads a candidate a line and answers each with its value");
  list.text("run", run, "'PROGRAM ARGS'",
            "A program started for each candidate in a folder of its own, with each {name} filled in");
  list.text("plugin-argument", plugin_argument, "TEXT", "Given to the plug-in when it is opened");
  list.flag("journal", journal, "Journal a host plug-in's evaluations, and call it with one point at a time")
      .operational();
  list.text("template", input_template, "FILE",
            "For --run: copied to each folder, with each {name} filled in")
      .operational();
  list.text("value-regex", value_regex, "REGEX",
            "For --run: the first group of its last match is the value; without it, the last line is");
  list.text("value-file", value_file, "NAME",
            "For --run: look for the value in this file, not in the output");
  list.integer("workers", workers, {1, 4096}, "Programs at work at once, per rank")
      .by_default("1")
      .operational();
  list.duration("eval-timeout", eval_timeout, "End a program that takes longer over one candidate")
      .by_default("none")
      .operational();
  list.choice("on-failure", on_failure, {"worst", "retry", "stop"},
              "When a program gives no finite value: rank the point last, try again first, or end the job")
      .operational();
  list.integer("retries", retries, {1, 100}, "Further tries, with --on-failure retry")
      .by_default("2")
      .operational();
  list.include(contest);
}

std::vector<std::string> ObjectiveSettings::paths() const {
  std::vector<std::string> files = contest.task.paths();
  files.insert(files.end(), {plugin, input_template});
  std::erase(files, "");
  return files;
}

std::vector<std::string> ObjectiveSettings::program_files(bool with_absent) const {
  std::vector<std::string> files = files_named_in(command + run, with_absent);
  std::erase(files, value_file);  // each candidate has its own
  return files;
}

void ObjectiveSettings::check() const {
  const int chosen = !name.empty() + !plugin.empty() + !command.empty() + !run.empty() + bool{function} +
                     contest.task.is_given();
  if (chosen != 1) {
    throw InputError(
        fmt::format("{}\nGive one of {}, {}, {}, {} and {}.",
                    chosen == 0 ? "there is nothing to minimise" : "several objectives are given",
                    key("objective"), key("plugin"), key("command"), key("run"), key("env")));
  }
  const auto only_with = [](const std::string& owner, bool has_owner, const std::string& flag,
                            bool has_flag) {
    if (has_flag && !has_owner)
      throw InputError(fmt::format("{} is only for {}\nLeave it out.", flag, owner));
  };
  const bool is_program = !command.empty() || !run.empty();
  only_with(key("plugin"), !plugin.empty(), key("plugin-argument"), !plugin_argument.empty());
  only_with(fmt::format("{}, {} and {}", key("plugin"), key("command"), key("run")),
            is_program || !plugin.empty(), key("journal"), journal);
  only_with(fmt::format("{} and {}", key("env"), key("env-plugin")), contest.task.is_given(),
            "a setting of episodes or policies", contest.has_details());
  only_with(key("run"), !run.empty(), key("template"), !input_template.empty());
  only_with(key("run"), !run.empty(), key("value-regex"), !value_regex.empty());
  only_with(key("run"), !run.empty(), key("value-file"), !value_file.empty());
  only_with(fmt::format("{} and {}", key("command"), key("run")), is_program, key("workers"),
            workers.value_or(1) != 1);
  only_with(fmt::format("{} and {}", key("command"), key("run")), is_program, key("eval-timeout"),
            eval_timeout.has_value());
  only_with(fmt::format("{} and {}", key("command"), key("run")), is_program, key("on-failure"),
            on_failure != "worst");
  only_with(key("on-failure", "retry"), on_failure == "retry", key("retries"), retries.has_value());
  if (eval_timeout == 0.0)
    throw InputError(
        fmt::format("{} is 0\nGive a longer time, or leave it out for no limit.", key("eval-timeout")));
  if (value_file.starts_with('/'))
    throw InputError(fmt::format(
        "{} is an absolute path, which candidates would share\nName a file in the candidate's folder.",
        key("value-file")));
}

}  // namespace infogeo::evolution
