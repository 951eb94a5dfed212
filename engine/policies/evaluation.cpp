#include "engine/policies/evaluation.hpp"

#include <algorithm>
#include <numeric>

#include "engine/io/errors.hpp"
#include "engine/runtime/progress.hpp"
#include "engine/runtime/signals.hpp"

namespace infogeo::policies {
namespace {

/// Each episode's first `length + extra` rows of a log, and NaN up to `horizon + extra`.
std::vector<double> padded(const Player& player, const Buffer<double>& log, Index width, Index extra) {
  const std::vector<double> logged = log.to_host();
  std::vector<double> values;
  for (auto first = logged.begin(); const EpisodeSummary& episode : player.summaries()) {
    values.insert(values.end(), first, first + (episode.length + extra) * width);
    values.insert(values.end(), (player.pitch() - 1 - episode.length) * width, NAN);
    first += player.pitch() * width;
  }
  return values;
}

void write_trajectories(const Player& player, const Policy& policy, const Ranks& ranks,
                        ResultStream& stream) {
  const Spaces& spaces = policy.spaces;
  stream.write("observations", ranks.gather(padded(player, player.observations(), spaces.observations, 1)));
  std::vector actions = ranks.gather(padded(player, player.actions(), spaces.action_size(), 0));
  const HostActor actor(policy);
  for (Index k = 0; k < std::ssize(actions) && !spaces.is_discrete(); ++k)
    actions[k] = actor.get().to_world(actions[k], static_cast<int>(k % spaces.outputs));
  stream.write("actions", actions);
  stream.write("rewards", ranks.gather(padded(player, player.rewards(), 1, 0)));
}

struct ObservationRow {
  const double* values;

  double observation(int j) const { return values[j]; }
};

}  // namespace

Returns Returns::of(std::span<const double> returns) {
  const auto count = static_cast<double>(returns.size());
  const double mean = std::accumulate(returns.begin(), returns.end(), 0.0) / count;
  double squares = 0;
  for (const double each : returns) squares += (each - mean) * (each - mean);
  return {std::ssize(returns), mean, count > 1 ? std::sqrt(squares / (count - 1) / count) : NAN,
          std::ranges::min(returns), std::ranges::max(returns)};
}

ResultLayout episode_layout(const Task& task, const Trial& trial) {
  ResultLayout layout{
      {trial.episodes}, {{.name = "result", .columns = {"return"}}, {"length", Element::int32}}, "episode"};
  if (!trial.keeps_trajectories) return layout;
  const Spaces& spaces = task.spaces;
  const Index steps = task.horizon;
  layout.parts.insert(
      layout.parts.end(),
      {{"observations", Element::float64, {steps + 1, spaces.observations}},
       {"actions", Element::float64, spaces.is_discrete() ? Shape{steps} : Shape{steps, spaces.outputs}},
       {"rewards", Element::float64, {steps}}});
  return layout;
}

Returns score_policy(Task& task, const Policy& policy, const Trial& trial, Runtime& runtime) {
  const Ranks& ranks = runtime.ranks();
  Player player(task, policy, Purpose::evaluation, runtime);
  Index on_a_rank = task.on_device() && !runtime.device().is_host() ? 1 << 18 : 1024;
  if (trial.keeps_trajectories) {
    const Index numbers = player.pitch() * (task.spaces.observations + task.spaces.action_size() + 1);
    on_a_rank = ceil_div(1 << 24, numbers * ranks.size());
  }
  const Index at_once = on_a_rank * ranks.size();
  std::vector<double> returns;
  Index steps = 0;
  Progress progress(runtime, "evaluating", "episodes", trial.episodes);
  for (Index first = 0; first < trial.episodes; first += at_once) {
    const Range some{first, std::min(first + at_once, trial.episodes)};
    ranks.try_on_each([&] {
      throw_if_interrupted();
      player.play(as_one_row(policy.parameters), some.piece(ranks.rank(), ranks.size()), trial.is_greedy,
                  trial.keeps_trajectories);
    });
    std::vector<std::int32_t> lengths;
    for (const EpisodeSummary& episode : ranks.join(player.summaries())) {
      returns.push_back(episode.total_reward);
      lengths.push_back(episode.length);
      steps += episode.length;
    }
    if (trial.stream != nullptr) {
      trial.stream->write("result", std::span(returns).subspan(first));
      trial.stream->write("length", lengths);
      if (trial.keeps_trajectories) write_trajectories(player, policy, ranks, *trial.stream);
    }
    progress.update(some.last);
  }
  Returns summary = Returns::of(returns);
  summary.mean_length = static_cast<double>(steps) / static_cast<double>(trial.episodes);
  return summary;
}

void write_actions(const Policy& policy, const Items& observations, ResultStream& stream) {
  const HostActor owner(policy);
  const Actor actor = owner.get();
  const Index n = policy.spaces.observations;
  std::vector<double> room(actor.room());
  HostFeed<double> feed(observations);
  const Index batch = ceil_div(Index{1} << 16, n + actor.outputs());
  stream.for_whole_batches("acting", "observations", observations.size(), batch, [&](BatchRanges turn) {
    const std::span<const double> rows = feed.take(turn);
    const Index count = turn.now.size();
    const std::span reals =
        stream.stage<double>(actor.is_discrete() ? "probabilities" : "result", count * actor.outputs());
    const auto choices =
        actor.is_discrete() ? stream.stage<std::int64_t>("result", count) : std::span<std::int64_t>();
    for (Index i = 0; i < count; ++i) {
      if (!std::isfinite(Vector::Map(&rows[i * n], n).sum()))
        throw input_error("{} is not finite", observations.name_of(turn.now.first + i));
      const double* weights = policy.parameters.data();
      const worlds::Numbers outputs =
          actor.evaluate(ObservationRow{&rows[i * n]}, weights, {room.data()}, Soloist());
      const double shift = steps::Choices{{outputs.data, 1, actor.outputs()}, nullptr}.log_normaliser(0);
      if (actor.is_discrete()) choices[i] = actor.likeliest(outputs);
      for (int j = 0; j < actor.outputs(); ++j)
        reals[i * actor.outputs() + j] =
            actor.is_discrete() ? std::exp(outputs[j] - shift) : actor.to_world(outputs[j], j);
    }
  });
}

bool PolicyLossSettings::has_details() const {
  return !hidden.empty() || episodes || task.horizon || task.start_state || !task.plugin_argument.empty();
}

PolicyLoss::PolicyLoss(const PolicyLossSettings& settings, Runtime& runtime)
    : task_(open_task(settings.task, runtime)),
      policy_(Policy::untrained(task_->spaces, settings.hidden.empty() ? "none" : settings.hidden, 0)),
      player_(*task_, policy_, Purpose::search, runtime),
      episodes_(settings.episodes.value_or(16)) {}

void PolicyLoss::evaluate(View<const double, 2> policies, double* losses) {
  std::fill_n(losses, policies.extents[0], 0);
  for (Index item = 0; const EpisodeSummary& episode : player_.play(policies, {0, episodes_}, true, false))
    losses[item++ / episodes_] += episode.total_reward;
  for (Index k = 0; k < policies.extents[0]; ++k) losses[k] /= -static_cast<double>(episodes_);
}

}  // namespace infogeo::policies
