#include "engine/policies/detail/policy_job.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/policies/detail/natural_step.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::policies {
namespace {

constexpr Index episodes_to_confirm = 24;

}  // namespace

PolicyJob::PolicyJob(const TrainSettings& settings, Task& task, Policy& policy, Index survey_steps,
                     Runtime& runtime)
    : settings_(settings),
      learning_(settings.learning),
      task_(task),
      policy_(policy),
      runtime_(runtime),
      player_(task, policy, Purpose::training, runtime),
      batch_(policy, player_, runtime),
      critic_(learning_, policy, runtime),
      environment_steps_(survey_steps),
      direction_(policy.size()) {}

Index PolicyJob::checkpoint_bytes() {
  Index numbers = 2 * policy_.size();
  for (const auto& [name, values] : critic_.state()) numbers += std::ssize(values);
  return 8 * numbers;
}

void PolicyJob::resume(const Hdf5File& file) {
  const auto restore = [&](const std::string& path, Vector& values) {
    file.dataset(path).require_shape({std::ssize(values)});
    values = vector_of(file.dataset(path).read_all<double>());
  };
  for (auto& [name, values] : critic_.state()) restore("/state/" + name, values);
  restore("/direction", direction_);
  streak_ = file.dataset("/state/streak").read_all<double>();
  file.dataset("/trace").require_shape({-1, trace_columns});
  trace_ = file.dataset("/trace").read_all<double>();
  environment_steps_ = file.attribute<Index>("environment_steps");
}

bool PolicyJob::meets_target() const {
  if (!settings_.target || streak_.empty()) return false;
  const Returns returns = Returns::of(streak_);
  return returns.mean - (streak_.size() > 1 ? 4 * returns.standard_error : 0) >= *settings_.target;
}

std::string PolicyJob::ending() const {
  if (std::ssize(streak_) >= episodes_to_confirm && meets_target()) return "target";
  return environment_steps_ >= *settings_.max_environment_steps ? "budget" : "";
}

Index PolicyJob::items_in(Index steps) const {
  return steps > steps_done() ? *settings_.max_environment_steps : environment_steps_;
}

void PolicyJob::step(Ballot& ballot) {
  // Each rank plays its share of the episodes.
  const Ranks& ranks = runtime_.ranks();
  const Range all{steps_done() * learning_.episodes, (steps_done() + 1) * learning_.episodes};
  runtime_.phases().enter(Phase::compute);
  try {
    ranks.try_on_each([&] {
      const auto& played =
          player_.play(as_one_row(policy_.parameters), all.piece(ranks.rank(), ranks.size()), false, true);
      if (!learning_.discount && std::ranges::any_of(played, &EpisodeSummary::is_terminal))
        throw InputError(
            fmt::format("an episode has come to an end, but {} needs a task that goes on\nLeave it out.",
                        key("reward", "average")));
    });
  } catch (const Error&) {
    if (steps_done() == 0) throw;  // nothing is learnt yet that should replace an earlier file
    failure_ = std::current_exception();
    ballot.signalled = 1;
  }
  runtime_.phases().enter(Phase::all_reduce);
  ballot.count_with(ranks, 0);
  if (failure_) return;

  Index steps = 0;
  double rewards = 0;
  for (const EpisodeSummary& episode : ranks.join(player_.summaries())) {
    steps += episode.length;
    rewards += episode.total_reward;
    streak_.push_back(episode.total_reward);
  }
  environment_steps_ += steps;

  // Every rank takes the same step. A policy that seems good enough stays, until more episodes agree.
  runtime_.phases().enter(Phase::update);
  double divergence = 0;
  if (!meets_target()) {
    streak_.clear();
    divergence = improve(steps, rewards / static_cast<double>(steps));
  }
  const auto episodes = static_cast<double>(all.size());
  trace_.insert(trace_.end(), {static_cast<double>(steps_done() + 1), static_cast<double>(environment_steps_),
                               rewards / episodes, static_cast<double>(steps) / episodes, divergence});
}

double PolicyJob::improve(Index steps, double mean_reward) {
  batch_.take(steps, learning_.discount.value_or(1), learning_.discount ? 0 : mean_reward);
  critic_.fit(batch_);
  Vector direction =
      learning_.method == "nac" ? critic_.score_weights() : batch_.gradient(critic_.advantages(batch_));
  if (!std::isfinite(direction.sum()))
    throw Error(
        fmt::format("training diverged in update {}: the gradient is not finite\nLower {} or {}, or raise "
                    "{}. An earlier checkpoint is left as it was.",
                    steps_done() + 1, key("rate"), key("critic-rate"), key("damping")));
  if (learning_.method == "npg")
    direction = natural_direction(direction, *learning_.damping, *learning_.iterations, batch_);
  direction_ = direction / (1 - learning_.discount.value_or(0));
  if (learning_.trust)
    return step_within({*learning_.trust, *learning_.damping, learning_.rate.value_or(INFINITY)}, direction,
                       policy_.parameters, batch_);
  policy_.parameters += *learning_.rate * direction;
  return batch_.divergence_to(policy_.parameters);
}

void PolicyJob::rethrow_failure() const {
  if (failure_) std::rethrow_exception(failure_);
}

std::function<void(const OutputFile&)> PolicyJob::snapshot(const RunStatus& status) {
  if (!std::isfinite(policy_.parameters.sum()))
    throw Error(fmt::format(
        "training diverged: a parameter is not finite\nLower {}. An earlier checkpoint is left as it was.",
        key("rate")));
  Attributes attributes = (failure_ ? RunStatus{false, "environment"} : status).attributes();
  attributes.insert({{"seed", runtime_.seed()},
                     {"steps_done", steps_done()},
                     {"environment", task_.identity},
                     {"environment_steps", environment_steps_},
                     {"device", runtime_.device().name()}});
  return [this, attributes, policy = policy_, state = critic_.state(), streak = streak_,
          direction = direction_, trace = trace_](const OutputFile& output) {
    Hdf5File file = Hdf5File::create(output, policy_format);
    file.set_attributes(recorded_settings(settings_));
    file.set_attributes(attributes);
    policy.write(file);
    file.write("/direction", list_of(direction));
    file.write("/trace", trace, {std::ssize(trace) / trace_columns, trace_columns});
    file.set_attributes({{"columns", "step,environment_steps,mean_return,mean_length,divergence"}}, "/trace");
    file.write("/state/streak", streak);
    for (const auto& [name, values] : state) file.write("/state/" + name, list_of(values));
    file.close();
  };
}

}  // namespace infogeo::policies
