#include "engine/evolution/objectives/plugin.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/runtime/plugin_library.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::evolution {
namespace {

const infogeo_plugin& load_plugin(const std::string& path) {
  const auto get =
      reinterpret_cast<decltype(&infogeo_get_plugin)>(load_from_plugin(path, "infogeo_get_plugin"));
  const infogeo_plugin* plugin = get != nullptr ? get() : nullptr;
  if (plugin == nullptr) {
    throw InputError(fmt::format(
        "{} offers no plug-in\nInclude infogeo_plugin.h, and return one from infogeo_get_plugin.", path));
  }
  if (plugin->version != INFOGEO_PLUGIN_VERSION) {
    throw InputError(
        fmt::format("{} is a plug-in of version {}, and this program takes version {}\nBuild it "
                    "again with this program's infogeo_plugin.h.",
                    path, plugin->version, INFOGEO_PLUGIN_VERSION));
  }
  if (plugin->evaluate_host == nullptr && plugin->evaluate_device == nullptr)
    throw InputError(fmt::format("{} evaluates nothing\nSet its evaluate_host or evaluate_device.", path));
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

}  // namespace

PluginObjective::PluginObjective(const ObjectiveSettings& settings, const ObjectiveContext& context,
                                 Device& device)
    : path_(settings.plugin),
      plugin_(load_plugin(path_)),
      device_(device),
      on_device_(plugin_.evaluate_device != nullptr && !device.is_host() && !settings.journal) {
  if (!on_device_ && plugin_.evaluate_host == nullptr) {
    throw InputError(
        fmt::format("{} evaluates on a GPU alone, {}, or give the plug-in an evaluate_host.", path_,
                    device.is_host()
                        ? fmt::format("and this job is on a CPU\nUse {} on a GPU node", key("device", "cuda"))
                        : fmt::format("where there is no journal\nLeave out {}", key("journal"))));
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
    throw InputError(fmt::format("the plug-in {} does not open: {}", path_, refusal));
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

}  // namespace infogeo::evolution
