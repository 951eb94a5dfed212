#include "engine/policies/detail/player.hpp"

#include <algorithm>

namespace infogeo::policies {

HostActor::HostActor(const Policy& policy)
    : policy_(policy), widths_(policy.architecture.widths.begin(), policy.architecture.widths.end()) {}

Actor HostActor::get() const {
  const Spaces& spaces = policy_.spaces;
  return {widths_.data(),
          static_cast<int>(policy_.architecture.layers()),
          std::ranges::max(widths_),
          policy_.input.offset.data(),
          policy_.input.scale.data(),
          spaces.is_discrete() ? nullptr : spaces.lower.data(),
          spaces.upper.data()};
}

Player::Player(Task& task, const Policy& policy, Purpose purpose, Runtime& runtime)
    : task_(task),
      device_(runtime.device()),
      stream_(runtime.seed(), RandomUse::episodes, 0, static_cast<std::uint32_t>(purpose)),
      host_actor_(policy),
      widths_(device_, host_actor_.widths()),
      offset_(device_, policy.input.offset),
      scale_(device_, policy.input.scale),
      lower_(device_, policy.spaces.lower),
      upper_(device_, policy.spaces.upper),
      actor_{widths_.view().data, host_actor_.get().layers, host_actor_.get().widest, offset_.view().data,
             scale_.view().data,  lower_.view().data,       upper_.view().data},
      policies_(device_),
      device_summaries_(device_),
      observations_(device_),
      actions_(device_),
      rewards_(device_) {}

const std::vector<EpisodeSummary>& Player::play(View<const double, 2> policies, Range episodes,
                                                bool is_greedy, bool keeps_log) {
  Rollout rollout{actor_,          policies,      is_greedy, stream_, episodes.first,
                  episodes.size(), task_.horizon, nullptr,   {}};
  summaries_.resize(rollout.items());
  const Index rows = keeps_log ? rollout.items() * pitch() : 0;
  const EpisodeLog log{observations_.resize_exactly(rows * task_.spaces.observations).data,
                       actions_.resize_exactly(rows * task_.spaces.action_size()).data,
                       rewards_.resize_exactly(rows).data};
  if (keeps_log) rollout.log = log;
  if (rollout.items() == 0) return summaries_;
  if (!task_.on_device() || device_.is_host()) {
    play_on_host(rollout);
    return summaries_;
  }
  rollout.policies.data = refill(policies_, std::span(policies.data, policies.size()), device_).data;
  rollout.summaries = device_summaries_.resize(rollout.items()).data;
  task_.play(rollout);
  device_.read(summaries_.data(), rollout.summaries, device_summaries_.view().bytes());
  return summaries_;
}

void Player::play_on_host(Rollout rollout) {
  rollout.actor = host_actor_.get();
  rollout.summaries = summaries_.data();
  if (device_.is_host() || rollout.log.observations == nullptr) return task_.play(rollout);
  std::vector<double> observations(observations_.view().size());
  std::vector<double> actions(actions_.view().size());
  std::vector<double> rewards(rewards_.view().size());
  rollout.log = {observations.data(), actions.data(), rewards.data()};
  task_.play(rollout);
  refill(observations_, observations, device_);
  refill(actions_, actions, device_);
  refill(rewards_, rewards, device_);
}

}  // namespace infogeo::policies
