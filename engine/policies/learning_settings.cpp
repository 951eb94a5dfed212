#include <fmt/format.h>

#include "engine/policies/training.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::policies {

void LearningSettings::declare(SettingList& list) {
  list.choice("method", method, {"npg", "nac", "vanilla"},
              "Natural policy gradient, natural actor-critic, or the plain gradient");
  list.choice("critic", critic, {"lstd", "rls", "td"},
              "Least-squares temporal differences, the same by recursion, or stochastic steps");
  list.integer("episodes", episodes, {1, 1 << 24}, "Episodes in an update, over all ranks");
  list.choice("reward", reward, {"discounted", "average"}, "What is maximised");
  list.real("discount", discount, {0, 0.999999}, "What a reward is worth a step earlier").by_default("0.99");
  list.real("trace-decay", trace_decay, {0, 1},
            "Lambda: from trusting the critic, at 0, to trusting the rewards")
      .by_default("0.95");
  list.real("trust", trust, {1e-12, 1e3}, "npg, nac: an update's largest mean KL divergence, in nats")
      .by_default("0.05");
  list.real("rate", rate, {1e-300, 1e300}, "The step along the gradient; for npg and nac, the largest")
      .by_default("0.1 for vanilla, else no limit");
  list.integer("iterations", iterations, {1, 10'000}, "npg: the most Fisher-vector products in a solve")
      .by_default("20");
  list.real("damping", damping, {1e-12, 1e3},
            "Added to the Fisher matrix's diagonal; it also sets the critic's ridge")
      .by_default("0.1, or 0.001 for a table");
  list.integer("waves", waves, {0, 2048}, "Random cosines of the observation among the critic's features")
      .by_default("64, or 0 for a table");
  list.real("memory", memory, {0, 1},
            "lstd, rls: the share of the critic's evidence that outlives an update");
  list.real("critic-rate", critic_rate, {1e-12, 1}, "td: the share of an error that a step corrects")
      .by_default("0.1");
}

void LearningSettings::complete(bool is_table) {
  const auto take = [](auto& value, bool is_used, auto usual, const char* flag, const std::string& rival) {
    if (value && !is_used)
      throw InputError(fmt::format("{} does not go with {}\nLeave it out.", key(flag), rival));
    if (is_used && !value) value = usual;
  };
  take(discount, reward == "discounted", 0.99, "discount", key("reward", "average"));
  take(trust, method != "vanilla", 0.05, "trust", key("method", "vanilla"));
  take(iterations, method == "npg", 20, "iterations", fmt::format("{} ", key("method")) + method);
  take(critic_rate, critic == "td", 0.1, "critic-rate", fmt::format("{} ", key("critic")) + critic);
  if (method == "vanilla") rate = rate.value_or(0.1);
  trace_decay = trace_decay.value_or(0.95);
  damping = damping.value_or(is_table ? 1e-3 : 0.1);
  waves = waves.value_or(is_table ? 0 : 64);
}

}  // namespace infogeo::policies
