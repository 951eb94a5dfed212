#pragma once

#include <memory>

#include "engine/policies/task_settings.hpp"
#include "engine/runtime/runtime.hpp"

namespace infogeo::policies {

struct ContestSettings {
  TaskSettings task;
  std::string hidden;
  std::optional<Index> episodes;

  void declare(SettingList& list);
  /// Whether anything is set that needs an environment.
  bool has_details() const;
};

/// An environment as a function of a policy's weights, for a search. Every policy acts greedily, in the same
/// episodes.
class Contest {
 public:
  /// Collective.
  Contest(const ContestSettings& settings, Runtime& runtime);
  Contest(const Contest&) = delete;
  Contest& operator=(const Contest&) = delete;
  ~Contest();

  Index weights() const;
  /// What must stay the same on resume.
  std::string identity() const;
  /// For each row of weights. The memory is the host's.
  void mean_returns(View<const double, 2> policies, double* returns);

 private:
  struct Ground;
  std::unique_ptr<Ground> ground_;
};

}  // namespace infogeo::policies
