#pragma once

#include <memory>

#include "engine/evolution/objective.hpp"
#include "engine/evolution/search_space.hpp"
#include "engine/io/choices.hpp"
#include "engine/runtime/runtime.hpp"

namespace infogeo::evolution {

/// What becomes of a candidate for which a program gives no finite value.
enum class OnFailure { worst, retry, stop };
constexpr auto names_of(OnFailure /*unused*/) { return std::array{"worst", "retry", "stop"}; }

/// A user's objective, and how it is run. Exactly one of the first three is given.
struct UserObjective {
  Source plugin;
  std::string command;  // a program that stays running
  std::string run;      // a program that is started for each candidate

  std::string plugin_argument;
  bool journal = false;  // for a host plug-in; programs always have one
  Source input_template;
  std::string value_regex;
  std::string value_file;
  std::optional<Index> workers;
  std::optional<double> eval_timeout;
  OnFailure on_failure = OnFailure::worst;
  std::optional<Index> retries;

  /// The plug-in or the template, if there is one.
  std::vector<Source> sources() const;
  /// The files that `command` or `run` names.
  std::vector<std::string> program_files(bool with_absent = false) const;
};

/// What an objective may need to know of its run.
struct ObjectiveContext {
  const SearchSpace& space;
  Index population;    // of the first generation
  std::string output;  // the state file, beside which the journal and logs are kept; or empty
  bool resumes;        // a journal that is there is taken up, even without a state file
  Runtime& runtime;
  bool overwrite = false;  // an old journal that is not taken up may be replaced
  bool accepts_changes = false;
  bool continues = false;  // from a state file
  Attributes settings;     // of the objective; a journal is taken up only if they are the same
};

struct OpenObjective {
  std::unique_ptr<Objective> objective;
  /// What else must stay the same on resume, such as a digest of a template.
  Attributes identity;
  /// The least value, if that is known.
  std::optional<double> optimum;
  /// The files of its program, as `describe_files` gives them.
  std::string program_files;
  /// Whether nothing shows a change, so that a resume that accepts changes must assume one.
  bool may_change_unseen = false;
};

// These are collective. The output must have been claimed, since its lock guards the journal too.

/// A test function of kernels/test_functions.hpp, on the device.
OpenObjective open_built_in(const std::string& name, const ObjectiveContext& context);
OpenObjective open_function(HostFunction function, Attributes identity, const ObjectiveContext& context);
/// A plug-in or programs, with their journal.
OpenObjective open_user_objective(const UserObjective& settings, const ObjectiveContext& context);

}  // namespace infogeo::evolution
