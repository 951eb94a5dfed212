// The objectives that run in this process: test functions, a caller's function, and plug-ins.

#include "engine/evolution/objectives/objectives.hpp"

#include <algorithm>

#include "engine/evolution/objectives/infogeo_plugin.h"
#include "engine/evolution/objectives/journal.hpp"
#include "engine/evolution/objectives/program_files.hpp"
#include "engine/evolution/objectives/worker.hpp"
#include "engine/io/errors.hpp"
#include "engine/runtime/plugin_library.hpp"
#include "engine/runtime/shared_input.hpp"
#include "kernels/test_functions.hpp"

namespace infogeo::evolution {
namespace {

class BuiltInObjective final : public Objective {
 public:
  explicit BuiltInObjective(std::unique_ptr<TestFunction> function) : function_(std::move(function)) {}

  bool on_device() const override { return true; }
  bool evaluate(const Candidates& candidates, double* values) override {
    if (candidates.points.extents[0] > 0) function_->evaluate(candidates.points, values);
    return true;
  }

 private:
  std::unique_ptr<TestFunction> function_;
};

class FunctionObjective final : public Objective {
 public:
  explicit FunctionObjective(HostFunction function) : function_(std::move(function)) {}

  bool evaluate(const Candidates& candidates, double* values) override {
    return function_(candidates, values);
  }

 private:
  HostFunction function_;
};

const infogeo_plugin& load_plugin(const std::string& path) {
  const auto get =
      reinterpret_cast<decltype(&infogeo_get_plugin)>(load_from_plugin(path, "infogeo_get_plugin"));
  const infogeo_plugin* plugin = get != nullptr ? get() : nullptr;
  if (plugin == nullptr) {
    throw input_error(
        "{} offers no plug-in\nInclude infogeo_plugin.h, and return one from infogeo_get_plugin.", path);
  }
  if (plugin->version != INFOGEO_PLUGIN_VERSION) {
    throw input_error(
        "{} is a plug-in of version {}, and this program takes version {}\nBuild it again with this "
        "program's infogeo_plugin.h.",
        path, plugin->version, INFOGEO_PLUGIN_VERSION);
  }
  if (plugin->evaluate_host == nullptr && plugin->evaluate_device == nullptr)
    throw input_error("{} evaluates nothing\nSet its evaluate_host or evaluate_device.", path);
  return *plugin;
}

struct StopQuestion {
  const Candidates& candidates;
  bool answer = false;
};

int answer_stop_question(const infogeo_batch* batch) {
  StopQuestion& question = *static_cast<StopQuestion*>(batch->caller);
  question.answer = question.answer || asks_to_stop(question.candidates);
  return question.answer;
}

/// An objective in a user's shared library.
class PluginObjective final : public Objective {
 public:
  PluginObjective(const UserObjective& settings, const ObjectiveContext& context, Device& device);
  PluginObjective(const PluginObjective&) = delete;
  PluginObjective& operator=(const PluginObjective&) = delete;
  ~PluginObjective() override;

  void keep(std::unique_ptr<Journal> journal) { journal_ = std::move(journal); }

  bool on_device() const override { return on_device_; }
  bool evaluate(const Candidates& candidates, double* values) override;

 private:
  bool call(const Candidates& candidates, double* values);

  std::string path_;
  const infogeo_plugin& plugin_;
  Device& device_;
  bool on_device_;
  void* state_ = nullptr;
  std::unique_ptr<Journal> journal_;
};

PluginObjective::PluginObjective(const UserObjective& settings, const ObjectiveContext& context,
                                 Device& device)
    : path_(settings.plugin.path()),
      plugin_(load_plugin(path_)),
      device_(device),
      on_device_(plugin_.evaluate_device != nullptr && !device.is_host() && !settings.journal) {
  if (!on_device_ && plugin_.evaluate_host == nullptr) {
    throw input_error(
        "{} evaluates on a GPU alone, {}, or give the plug-in an evaluate_host.", path_,
        device.is_host()
            ? fmt::format("and this job is on a CPU\nUse {} on a GPU node", key("device", "cuda"))
            : fmt::format("where there is no journal\nLeave out {}", key("journal")));
  }
  if (plugin_.open == nullptr) return;
  std::vector<const char*> names;
  for (const std::string& name : context.space.names) names.push_back(name.c_str());
  const Ranks& ranks = context.runtime.ranks();
  const infogeo_setup setup{context.space.size(),
                            names.empty() ? nullptr : names.data(),
                            settings.plugin_argument.c_str(),
                            ranks.rank(),
                            ranks.size(),
                            context.runtime.threads()};
  if (const char* refusal = plugin_.open(&setup, &state_))
    throw input_error("the plug-in {} does not open: {}", path_, refusal);
}

PluginObjective::~PluginObjective() {
  if (plugin_.close != nullptr) plugin_.close(state_);
}

bool PluginObjective::call(const Candidates& candidates, double* values) {
  const auto& [count, dimension] = candidates.points.extents;  // a copy crashes clang's analyser
  if (count == 0) return true;
  if (!on_device_) std::fill_n(values, count, no_value);
  StopQuestion question{candidates};
  const infogeo_batch batch{count,
                            dimension,
                            candidates.first,
                            candidates.points.data,
                            values,
                            on_device_ ? device_.stream() : nullptr,
                            answer_stop_question,
                            &question};
  if (const char* failure = (on_device_ ? plugin_.evaluate_device : plugin_.evaluate_host)(state_, &batch))
    throw Error(fmt::format("the plug-in {} failed: {}", path_, failure));
  return !question.answer;
}

bool PluginObjective::evaluate(const Candidates& candidates, double* values) {
  if (!journal_) return call(candidates, values);
  for (Index row = 0; row < candidates.points.extents[0]; ++row) {
    const Index number = candidates.first + row;
    const Point point = point_of(candidates, row);
    if (const std::optional<Evaluation> known = journal_->find(number, point)) {
      values[row] = known->value;
      continue;
    }
    const Stopwatch clock;
    if (asks_to_stop(candidates) ||
        !call({candidates.points.slice(row, 1), number, candidates.should_stop}, values + row))
      return false;
    journal_->append({number, values[row], clock.seconds(), status_of(values[row])}, point);
  }
  return true;
}

OpenObjective open_plugin(const UserObjective& settings, const ObjectiveContext& context) {
  Device& device = context.runtime.device();
  OpenObjective opened;
  std::unique_ptr<PluginObjective> plugin;
  context.runtime.ranks().try_on_each([&] {
    opened.identity["plugin_digest"] = content_digest(whole_file(settings.plugin));
    plugin = std::make_unique<PluginObjective>(settings, context, device);
  });
  clear_old_journal(context);
  if (settings.journal) plugin->keep(std::make_unique<Journal>(context, opened.identity));
  opened.objective = std::move(plugin);
  return opened;
}

}  // namespace

std::vector<Source> UserObjective::sources() const {
  std::vector<Source> all{plugin, input_template};
  std::erase_if(all, [](const Source& source) { return source.empty(); });
  return all;
}

std::vector<std::string> UserObjective::program_files(bool with_absent) const {
  std::vector<std::string> files = files_named_in(command + run, with_absent);
  std::erase(files, value_file);  // each candidate has its own
  return files;
}

OpenObjective open_built_in(const std::string& name, const ObjectiveContext& context) {
  TestProblem problem = open_test_problem(name, context.space.size(), context.runtime.device());
  clear_old_journal(context);
  return {std::make_unique<BuiltInObjective>(std::move(problem.function)), {}, problem.optimum};
}

OpenObjective open_function(HostFunction function, Attributes identity, const ObjectiveContext& context) {
  clear_old_journal(context);
  return {std::make_unique<FunctionObjective>(std::move(function)), std::move(identity)};
}

OpenObjective open_user_objective(const UserObjective& settings, const ObjectiveContext& context) {
  if (settings.journal && context.output.empty())
    throw input_error("{} is kept beside the state file, and there is none\nAdd {} state.h5.", key("journal"),
                      key("output"));
  for (const Source& source : settings.sources()) require_same_on_all_ranks(context.runtime.ranks(), source);
  return settings.plugin.empty() ? open_programs(settings, context) : open_plugin(settings, context);
}

}  // namespace infogeo::evolution
