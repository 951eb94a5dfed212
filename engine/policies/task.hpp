#pragma once

#include <optional>

#include "engine/io/source.hpp"
#include "engine/policies/environment.hpp"
#include "engine/runtime/runtime.hpp"
#include "kernels/policies.hpp"

namespace infogeo::policies {

/// Which environment, and how long its episodes are.
struct TaskSettings {
  Source env;  // a table, or a built-in name as the label
  Source plugin;
  std::string plugin_argument;
  std::optional<Index> horizon;
  std::optional<Index> start_state;
  std::optional<Environment> callers;

  bool is_given() const { return !env.empty() || !plugin.empty() || callers; }
  bool is_table() const;
  /// The table or the plug-in, if there is one.
  std::vector<Source> sources() const;
};

/// What a policy sees and does.
struct Spaces {
  Index observations = 0;
  Index outputs = 0;          // the discrete actions, or the numbers in a continuous one
  std::vector<double> lower;  // empty for discrete actions
  std::vector<double> upper;

  bool operator==(const Spaces&) const = default;
  bool is_discrete() const { return lower.empty(); }
  Index action_size() const { return is_discrete() ? 1 : outputs; }
  std::string describe() const;
};

inline constexpr Index widest_space = 4096;
inline constexpr Index longest_horizon = 1'000'000;

/// An open environment, of any kind.
class Task {
 public:
  virtual ~Task() = default;

  /// Whether a rollout's memory is the device's. If not, it is the host's.
  virtual bool on_device() const = 0;
  /// Not collective.
  virtual void play(const Rollout& rollout) = 0;

  /// A built-in name, or else the kind and a digest of the content.
  std::string identity;
  Spaces spaces;
  int horizon = 0;
  /// The mean return at which it counts as solved, if there is one.
  std::optional<double> solved_at;
};

bool is_built_in(const std::string& name);
/// Collective.
std::unique_ptr<Task> open_task(const TaskSettings& settings, Runtime& runtime);

// These are not collective, and give the task's own horizon, or 0.
std::unique_ptr<Task> open_table(const TaskSettings& settings, Device& device);
/// `copies` play at the same time, on threads. Messages call it `name`.
std::unique_ptr<Task> open_on_host(std::vector<Environment> copies, const std::string& name);
std::unique_ptr<Task> open_plugin(const TaskSettings& settings, int threads);

}  // namespace infogeo::policies
