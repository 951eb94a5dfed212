#include "engine/policies/contest.hpp"

#include <algorithm>

#include "engine/policies/detail/player.hpp"

namespace infogeo::policies {

void ContestSettings::declare(SettingList& list) {
  list.include(task);
  list.text("hidden", hidden, "N,N,...", "With an environment: the widths of the policy's hidden layers")
      .by_default("none");
  list.integer("episodes", episodes, {1, 1 << 20}, "With an environment: the episodes that score each policy")
      .by_default("16");
}

bool ContestSettings::has_details() const {
  return !hidden.empty() || episodes || task.horizon || task.start_state || !task.plugin_argument.empty();
}

struct Contest::Ground {
  Ground(const ContestSettings& settings, Runtime& runtime)
      : task(open_task(settings.task, runtime)),
        policy(Policy::untrained(task->spaces, settings.hidden.empty() ? "none" : settings.hidden, 0)),
        player(*task, policy, Purpose::search, runtime),
        episodes(settings.episodes.value_or(16)) {}

  std::unique_ptr<Task> task;
  Policy policy;
  Player player;
  Index episodes;
};

Contest::Contest(const ContestSettings& settings, Runtime& runtime)
    : ground_(std::make_unique<Ground>(settings, runtime)) {}
Contest::~Contest() = default;

Index Contest::weights() const { return ground_->policy.weights(); }
std::string Contest::identity() const { return ground_->task->identity; }

void Contest::mean_returns(View<const double, 2> policies, double* returns) {
  const Index episodes = ground_->episodes;
  std::fill_n(returns, policies.extents[0], 0);
  for (Index item = 0;
       const EpisodeSummary& episode : ground_->player.play(policies, {0, episodes}, true, false))
    returns[item++ / episodes] += episode.total_reward;
  for (Index k = 0; k < policies.extents[0]; ++k) returns[k] /= static_cast<double>(episodes);
}

}  // namespace infogeo::policies
