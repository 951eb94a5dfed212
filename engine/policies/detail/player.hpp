#pragma once

#include "engine/policies/policy.hpp"
#include "kernels/core/buffer.hpp"

namespace infogeo::policies {

/// Each has episodes of its own. Stored runs depend on these values.
enum class Purpose : std::uint32_t { training = 0, evaluation = 1, survey = 2, search = 3 };

/// A policy's Actor in the host's memory.
class HostActor {
 public:
  /// The policy must outlive it.
  explicit HostActor(const Policy& policy);

  Actor get() const;
  const std::vector<std::int32_t>& widths() const { return widths_; }

 private:
  const Policy& policy_;
  std::vector<std::int32_t> widths_;
};

/// Plays episodes of a task with policies of one form. No call is collective.
class Player {
 public:
  /// The task and the policy, whose scaling is final, must outlive it.
  Player(Task& task, const Policy& policy, Purpose purpose, Runtime& runtime);

  /// Plays the same episodes with each row of parameters, which are the host's.
  const std::vector<EpisodeSummary>& play(View<const double, 2> policies, Range episodes, bool is_greedy,
                                          bool keeps_log);

  const std::vector<EpisodeSummary>& summaries() const { return summaries_; }
  /// The rows that each episode has in the log.
  Index pitch() const { return task_.horizon + 1; }
  /// The actor and the log are in the device's memory.
  const Actor& actor() const { return actor_; }
  const Buffer<double>& observations() const { return observations_; }
  const Buffer<double>& actions() const { return actions_; }
  const Buffer<double>& rewards() const { return rewards_; }

 private:
  void play_on_host(Rollout rollout);

  Task& task_;
  Device& device_;
  Random stream_;
  HostActor host_actor_;
  Buffer<std::int32_t> widths_;
  Buffer<double> offset_;
  Buffer<double> scale_;
  Buffer<double> lower_;
  Buffer<double> upper_;
  Actor actor_;
  Buffer<double> policies_;
  Buffer<EpisodeSummary> device_summaries_;
  std::vector<EpisodeSummary> summaries_;
  Buffer<double> observations_;
  Buffer<double> actions_;
  Buffer<double> rewards_;
};

/// Replaces a buffer's contents.
template <class T>
View<T> refill(Buffer<T>& buffer, std::type_identity_t<std::span<const T>> values, Device& device) {
  const View<T> view = buffer.resize(std::ssize(values));
  device.write(view.data, values.data(), values.size_bytes());
  return view;
}

}  // namespace infogeo::policies
