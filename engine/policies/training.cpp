#include "engine/policies/training.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "engine/io/array/array_reader.hpp"
#include "engine/io/errors.hpp"
#include "engine/policies/evaluation.hpp"

namespace infogeo::policies {
namespace {

constexpr Index episodes_to_confirm = 24;
constexpr Index survey_episodes = 16;

/// Sums from the last term to the first, so that the rounding does not depend on the SIMD width.
double dot(const Vector& a, const Vector& b) {
  double sum = 0;
  for (Index j = a.size() - 1; j >= 0; --j) sum += a[j] * b[j];
  return sum;
}

/// Dividing by it takes the rewards' units out of a vector. It is 0 if that is of no use.
double magnitude(const Vector& x) { return std::isfinite(x.sum()) ? x.cwiseAbs().maxCoeff() : 0; }

/// (F + damping I)^-1 gradient, by conjugate gradients. Collective.
Vector natural_direction(const Vector& gradient, double damping, Index iterations, Batch& batch) {
  const double unit = magnitude(gradient);
  Vector solution = Vector::Zero(gradient.size());
  if (unit == 0) return solution;
  Vector residual = gradient / unit;
  Vector search = residual;
  double left = dot(residual, residual);
  for (Index k = 0; k < iterations && left > 1e-16; ++k) {
    const Vector image = batch.times_fisher(search) + damping * search;
    const double step = left / dot(search, image);
    if (!std::isfinite(step) || step <= 0) break;
    solution += step * search;
    residual -= step * image;
    const double before = std::exchange(left, dot(residual, residual));
    search = residual + (left / before) * search;
  }
  return unit * solution;
}

struct TrustRegion {
  double divergence;  // the largest mean KL divergence over the batch
  double damping;     // keeps a policy that is all but certain, whose F is all but 0, from running away
  double longest;     // as a multiple of the direction
};

/// Moves the parameters along `direction` to the region's edge, and returns the divergence. Collective.
double step_within(const TrustRegion& region, const Vector& direction, Vector& parameters, Batch& batch) {
  const double bound = region.divergence;
  const double unit = magnitude(direction);
  if (unit == 0) return 0;
  const Vector way = direction / unit;
  const double curvature = dot(way, batch.times_fisher(way) + region.damping * way);
  double step = std::min(region.longest * unit, std::sqrt(2 * bound / curvature));
  // The quadratic model holds only nearby, so the divergence is measured.
  for (int attempt = 0; attempt < 50; ++attempt) {
    Vector moved = parameters + step * way;
    const double divergence = batch.divergence_to(moved);
    if (divergence <= bound) {
      parameters = std::move(moved);
      return divergence;
    }
    step *= std::isfinite(divergence) ? std::clamp(std::sqrt(bound / divergence), 0.1, 0.95) : 0.1;
  }
  return 0;
}

}  // namespace

void LearningSettings::complete(bool is_table) {
  const auto take = [](auto& value, bool is_used, auto usual, const char* setting, const std::string& rival) {
    if (value && !is_used) throw input_error("{} does not go with {}\nLeave it out.", key(setting), rival);
    if (is_used && !value) value = usual;
  };
  take(discount, reward == Reward::discounted, 0.99, "discount", key("reward", "average"));
  take(trust, method != Method::vanilla, 0.05, "trust", key("method", "vanilla"));
  take(iterations, method == Method::npg, 20, "iterations", key("method", name_of(method)));
  take(critic_rate, critic == CriticMethod::td, 0.1, "critic-rate", key("critic", name_of(critic)));
  if (method == Method::vanilla) rate = rate.value_or(0.1);
  trace_decay = trace_decay.value_or(0.95);
  damping = damping.value_or(is_table ? 1e-3 : 0.1);
  waves = waves.value_or(is_table ? 0 : 64);
}

void start_from(const Source& initial, Policy& policy) {
  const ArrayReader array(initial, {});
  const std::string setting = initial.is_memory() ? "" : key("initial") + " ";
  if (array.items() != policy.weights() && array.items() != policy.size())
    throw input_error("{}{} has {} numbers, but a {} policy has {} weights\nCheck {}.", setting, array.name(),
                      array.items(), fmt::join(policy.architecture.widths, "-"), policy.weights(),
                      key("hidden"));
  array.read(0, array.items(), policy.parameters.data());
  for (Index j = 0; j < array.items(); ++j) {
    if (!std::isfinite(policy.parameters[j]))
      throw input_error("{}{} is not finite", setting, array.item_name(j));
  }
}

Index survey_observations(Task& task, Policy& policy, Runtime& runtime) {
  const Ranks& ranks = runtime.ranks();
  const Index n = task.spaces.observations;
  std::vector<double> seen;
  ranks.try_on_each([&] {
    Player player(task, policy, Purpose::survey, runtime);
    player.play(as_one_row(policy.parameters), Range{0, survey_episodes}.piece(ranks.rank(), ranks.size()),
                false, true);
    const std::vector<double> log = player.observations().to_host();
    for (Index first = 0; const EpisodeSummary& episode : player.summaries()) {
      seen.insert(seen.end(), log.begin() + first * n, log.begin() + (first + episode.length + 1) * n);
      first += player.pitch();
    }
  });
  const Vector all = vector_of(ranks.join(seen));
  const Index rows = std::ssize(all) / n;
  for (Index j = 0; j < n; ++j) {
    Vector column = all(Eigen::seqN(j, rows, n));
    const double mean = policy.input.offset[j] =
        std::accumulate(column.begin(), column.end(), 0.0) / static_cast<double>(rows);
    column.array() -= mean;
    const double spread = std::sqrt(dot(column, column) / static_cast<double>(rows));
    policy.input.scale[j] = spread > 1e-9 * std::abs(mean) ? spread : std::max(std::abs(mean), 1.0);
  }
  return rows - survey_episodes;
}

PolicyJob::PolicyJob(const LearningSettings& learning, TrainingGoal goal, Task& task, Policy& policy,
                     Index survey_steps, Runtime& runtime)
    : learning_(learning),
      goal_(goal),
      task_(task),
      policy_(policy),
      runtime_(runtime),
      player_(task, policy, Purpose::training, runtime),
      batch_(policy, player_, runtime),
      critic_(learning_, policy, runtime),
      environment_steps_(survey_steps),
      direction_(Vector::Zero(policy.size())) {}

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
  if (!goal_.target || streak_.empty()) return false;
  const Returns returns = Returns::of(streak_);
  return returns.mean - (streak_.size() > 1 ? 4 * returns.standard_error : 0) >= *goal_.target;
}

std::string PolicyJob::ending() const {
  if (std::ssize(streak_) >= episodes_to_confirm && meets_target()) return "target";
  return environment_steps_ >= goal_.max_environment_steps ? "budget" : "";
}

Index PolicyJob::items_in(Index steps) const {
  return steps > steps_done() ? goal_.max_environment_steps : environment_steps_;
}

void PolicyJob::step(StopVotes& votes) {
  // Each rank plays its share of the episodes.
  const Ranks& ranks = runtime_.ranks();
  const Range all{steps_done() * learning_.episodes, (steps_done() + 1) * learning_.episodes};
  runtime_.phases().enter(Phase::compute);
  try {
    ranks.try_on_each([&] {
      const auto& played =
          player_.play(as_one_row(policy_.parameters), all.piece(ranks.rank(), ranks.size()), false, true);
      if (!learning_.discount && std::ranges::any_of(played, &EpisodeSummary::is_terminal))
        throw input_error("an episode has come to an end, but {} needs a task that goes on\nLeave it out.",
                          key("reward", "average"));
    });
  } catch (const Error&) {
    if (steps_done() == 0) throw;  // nothing is learnt yet that should replace an earlier file
    failure_ = std::current_exception();
    votes.signalled = 1;
  }
  runtime_.phases().enter(Phase::all_reduce);
  votes.count_with(ranks, 0);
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
      learning_.method == Method::nac ? critic_.score_weights() : batch_.gradient(critic_.advantages(batch_));
  if (!std::isfinite(direction.sum()))
    throw Error(
        fmt::format("training diverged in update {}: the gradient is not finite\nLower {} or {}, or raise "
                    "{}. An earlier checkpoint is left as it was.",
                    steps_done() + 1, key("rate"), key("critic-rate"), key("damping")));
  if (learning_.method == Method::npg)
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
  Attributes attributes = (failure_ ? RunStatus{false, "environment", status.settings} : status).attributes();
  attributes.insert({{"seed", runtime_.seed()},
                     {"steps_done", steps_done()},
                     {"environment", task_.identity},
                     {"environment_steps", environment_steps_},
                     {"device", runtime_.device().name()}});
  return [attributes, policy = policy_, state = critic_.state(), streak = streak_, direction = direction_,
          trace = trace_](const OutputFile& output) {
    Hdf5File file = Hdf5File::create(output, policy_format);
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
