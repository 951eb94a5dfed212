#pragma once

#include <memory>

#include "engine/evolution/objective.hpp"
#include "engine/evolution/search_space.hpp"
#include "engine/policies/contest.hpp"
#include "engine/runtime/runtime.hpp"

namespace infogeo::evolution {

/// Which objective, and how it is run.
struct ObjectiveSettings {
  std::string name;  // built in
  std::string plugin;
  std::string command;
  std::string run;
  HostFunction function;  // a calling program's
  policies::ContestSettings contest;

  std::string plugin_argument;
  bool journal = false;  // of a host plug-in; programs always have one
  std::string input_template;
  std::string value_regex;
  std::string value_file;
  std::optional<Index> workers;
  std::optional<double> eval_timeout;
  std::string on_failure = "worst";
  std::optional<Index> retries;

  void declare(SettingList& list);
  /// The files that it names.
  std::vector<std::string> paths() const;
  /// Throws unless exactly one objective is chosen, with only its own options.
  void check() const;
  /// Those that --command or --run names.
  std::vector<std::string> program_files(bool with_absent = false) const;
  SpaceDefaults space_defaults() const;
};

/// What an objective may need to know of its run.
struct ObjectiveContext {
  const SearchSpace& space;
  Index population;    // of the first generation
  std::string output;  // the state file, beside which the journal and logs are kept; or empty
  bool resumes;  // --resume was given, so a journal that is there is taken up, even without a state file
  Runtime& runtime;
  bool overwrite = false;  // an old journal that is not taken up may be replaced
  bool accepts_changes = false;
  bool continues = false;  // from a state file
};

struct OpenObjective {
  std::unique_ptr<Objective> objective;
  /// What else must stay the same on resume, such as a digest of a template.
  Attributes identity;
  /// Its least value, if that is known.
  std::optional<double> optimum;
  /// As `describe_files` gives them.
  std::string program_files;
};

/// Collective. The output must have been claimed, since its lock guards the journal too.
OpenObjective open_objective(const ObjectiveSettings& settings, const ObjectiveContext& context);
/// The same for minus a policy's mean return. The contest must outlive it.
OpenObjective open_objective(policies::Contest& contest, const ObjectiveContext& context);

}  // namespace infogeo::evolution
