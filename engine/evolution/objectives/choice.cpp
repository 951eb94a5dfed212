#include "engine/evolution/objectives/choice.hpp"

#include "engine/evolution/objectives/journal.hpp"
#include "engine/evolution/objectives/own_objective.hpp"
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

class CallersObjective final : public Objective {
 public:
  explicit CallersObjective(const ObjectiveSettings& settings) : settings_(settings) {}

  bool evaluate(const Candidates& candidates, double* values) override {
    return settings_.function(candidates, values);
  }

 private:
  const ObjectiveSettings& settings_;
};

class ReturnObjective final : public Objective {
 public:
  explicit ReturnObjective(policies::Contest& contest) : contest_(contest) {}

  bool evaluate(const Candidates& candidates, double* values) override {
    contest_.mean_returns(candidates.points, values);
    for (Index k = 0; k < candidates.points.extents[0]; ++k) values[k] = -values[k];
    return true;
  }

 private:
  policies::Contest& contest_;
};

}  // namespace

SpaceDefaults ObjectiveSettings::space_defaults() const {
  if (name.empty()) return {};
  const CustomaryStart custom = customary_start(name);
  return {custom.start, custom.sigma};
}

OpenObjective open_objective(const ObjectiveSettings& settings, const ObjectiveContext& context) {
  settings.check();
  if (settings.function) {
    clear_old_journal(context);
    return {std::make_unique<CallersObjective>(settings), {{"kind", "function"}}};
  }
  if (settings.name.empty()) return open_own_objective(settings, context);
  TestProblem problem = open_test_problem(settings.name, context.space.size(), context.runtime.device());
  clear_old_journal(context);
  return {std::make_unique<BuiltInObjective>(std::move(problem.function)), {}, problem.optimum};
}

OpenObjective open_objective(policies::Contest& contest, const ObjectiveContext& context) {
  clear_old_journal(context);
  return {std::make_unique<ReturnObjective>(contest), {{"environment", contest.identity()}}};
}

}  // namespace infogeo::evolution
