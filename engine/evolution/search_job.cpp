#include "engine/evolution/search_job.hpp"

#include <algorithm>

#include "engine/evolution/objectives/journal.hpp"
#include "engine/evolution/objectives/program_files.hpp"
#include "engine/io/errors.hpp"
#include "engine/runtime/signals.hpp"

namespace infogeo::evolution {
namespace {

StateArrays columns_of(const SearchSpace& space) {
  return {{"start", space.start},
          {"sigma", space.sigma},
          {"lower", space.lower},
          {"upper", space.upper},
          {"is_log", {space.is_log.begin(), space.is_log.end()}}};
}

}  // namespace

SearchSpace stored_space(const Hdf5File& file) {
  const auto column = [&](const char* name) {
    return file.dataset(std::string("/space/") + name).read_all<double>();
  };
  const std::vector<double> is_log = column("is_log");
  SearchSpace space{
      column("start"), column("sigma"), column("lower"), column("upper"), {is_log.begin(), is_log.end()}};
  if (file.has("/names")) space.names = file.dataset("/names").read_strings();
  space.check();
  return space;
}

void require_same_space(const SearchSpace& space, const Hdf5File& file) {
  const auto refuse = [&](const std::string& what, const auto& before, const auto& now) {
    throw input_error("cannot resume {}: {} was {} and is now {}", file.name(), what, before, now);
  };
  for (const auto& [column, values] : columns_of(space)) {
    const std::vector<double> stored = file.dataset("/space/" + column).read_all<double>();
    if (stored.size() != values.size()) refuse("the dimension", stored.size(), values.size());
    const Index j = std::ranges::mismatch(stored, values).in1 - stored.begin();
    if (j < space.size()) refuse(fmt::format("the {} of {}", column, space.name_of(j)), stored[j], values[j]);
  }
  const std::vector<std::string> names =
      file.has("/names") ? file.dataset("/names").read_strings() : std::vector<std::string>();
  for (Index j = 0; j < space.size() && names != space.names; ++j) {
    const std::string before = j < std::ssize(names) ? names[j] : fmt::format("x{}", j);
    if (before != space.name_of(j))
      refuse(fmt::format("the name of parameter {}", j), before, space.name_of(j));
  }
}

SearchJob::SearchJob(const SearchSettings& settings, const SearchSpace& space, const OpenObjective& objective,
                     const Run& run, Runtime& runtime)
    : space_(space),
      objective_(objective),
      run_(run),
      runtime_(runtime),
      optimiser_(space, settings, runtime),
      on_device_(runtime.device()) {}

Index SearchJob::items_in(Index steps) const {
  const SearchProgress& now = optimiser_.progress();
  const Index affordable = (*optimiser_.settings().max_evaluations - now.evaluations) / now.population;
  return now.evaluations + std::min(steps - now.generations, affordable) * now.population;
}

void SearchJob::step(StopVotes& votes) {
  // Each rank draws and evaluates its share.
  Objective& objective = *objective_.objective;
  const Range share = optimiser_.share();
  const Index population = optimiser_.progress().population;
  const Candidates candidates{
      {objective.on_device() ? optimiser_.ask_on_device().data : optimiser_.ask().data(),
       {share.size(), space_.size()}},
      optimiser_.progress().evaluations + share.first,
      [this] { return run_.must_stop(); }};
  if (!objective.on_device()) on_host_.resize(share.size());
  double* values = objective.on_device() ? on_device_.resize(share.size()).data : on_host_.data();
  const bool finished = share.size() == 0 || objective.evaluate(candidates, values);

  runtime_.phases().enter(Phase::all_reduce);
  if (objective.runs_programs()) runtime_.ranks().sleep_until_all_arrive();
  if (stop_requested()) votes.signalled = 1;
  if (!finished) votes.out_of_time = 1;
  if (votes.count_with(runtime_.ranks(), finished ? 0 : 1) > 0) return;
  objective.require_own_values(candidates, values, runtime_.ranks());

  // The values are exchanged and ranked, and every rank takes the same step.
  if (objective.on_device()) {
    optimiser_.tell_on_device(values);
  } else {
    optimiser_.tell(on_host_);
  }
  trace_.record(optimiser_.progress(), population);
}

std::string SearchJob::last_failure() const {
  const std::vector<std::string> failures = runtime_.ranks().from_each(objective_.objective->last_failure());
  const auto found = std::ranges::find_if(failures, [](const std::string& text) { return !text.empty(); });
  return found != failures.end() ? *found : "";
}

void SearchJob::resume(const Hdf5File& file, bool accepts_changes) {
  runtime_.ranks().on_root([&] { file.verify(); });
  Attributes identity = file.attributes("/objective");
  std::optional<std::string> changed;
  if (identity.contains("files"))
    changed = changed_file(to_text(identity["files"]), objective_.program_files);
  for (const auto& [key, value] : objective_.identity) {
    if (!identity.contains(key) || identity.at(key) != value) changed = key;
  }
  if (objective_.may_change_unseen && accepts_changes) changed = "function";
  if (changed && !accepts_changes) refuse_changed_objective(file.name(), *changed);
  StateArrays state;
  const std::string group = "/state/";
  for (const std::string& path : file.dataset_names()) {
    if (path.starts_with(group)) state[path.substr(group.size())] = file.dataset(path).read_all<double>();
  }
  optimiser_.restore(state);
  if (changed) {
    optimiser_.forget_values();
    if (const std::string reason = optimiser_.stop_reason(); !reason.empty())
      throw input_error(
          "cannot resume {0} with a changed objective: it has ended ({1})\nGive a larger budget, or start a "
          "new search with {2} {0}:/best_x.",
          file.name(), reason, key("x0"));
  }
  const Dataset trace = file.dataset("/trace");
  trace.require_shape({-1, SearchTrace::columns});
  trace_.restore(trace.read_all<double>());
}

std::function<void(const OutputFile&)> SearchJob::snapshot(const RunStatus& status) {
  return [this, status, now = optimiser_.progress(), state = optimiser_.save(), mean = optimiser_.mean(),
          best = optimiser_.best_x(), deviations = optimiser_.standard_deviations(), trace = trace_.rows(),
          device = runtime_.device().name()](const OutputFile& output) {
    Hdf5File file = Hdf5File::create(output, search_format);
    file.write("/mean", mean);
    file.write("/standard_deviations", deviations);
    file.write("/best_x", best);
    if (!space_.names.empty()) file.write_strings("/names", space_.names);
    file.write("/trace", trace, {std::ssize(trace) / SearchTrace::columns, SearchTrace::columns});
    file.set_attributes({{"columns", SearchTrace::column_names}}, "/trace");
    for (const auto& [name, values] : columns_of(space_)) file.write("/space/" + name, values);
    for (const auto& [name, values] : state) file.write("/state/" + name, values);

    file.set_attributes(objective_.identity, "/objective");
    if (!objective_.program_files.empty())
      file.set_attributes({{"files", objective_.program_files}}, "/objective");
    file.set_attributes(status.attributes());
    file.set_attributes({{"seed", runtime_.seed()},
                         {"dim", space_.size()},
                         {"device", device},
                         {"steps_done", now.generations},
                         {"evaluations", now.evaluations},
                         {"failures", now.failures},
                         {"best_value", now.best_value}});
    file.close();
  };
}

}  // namespace infogeo::evolution
