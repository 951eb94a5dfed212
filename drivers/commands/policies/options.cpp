#include "drivers/commands/policies/options.hpp"

namespace infogeo::policies {

void declare(SettingList& list, TaskSettings& task) {
  list.accepts(task.callers);
  list.input("env", task.env, "NAME|ARRAY",
             "cartpole, pendulum, or a table with the columns state, action, next_state, probability, reward")
      .operational();
  list.input("env-plugin", task.plugin, "FILE", "A shared library with an environment").operational();
  list.text("env-argument", task.plugin_argument, "TEXT", "Given to that library when it is opened");
  list.integer("horizon", task.horizon, {1, longest_horizon}, "The most steps in an episode")
      .by_default("as in training; at first the environment's own, or 1000");
  list.integer("start-state", task.start_state, {0}, "Where a table's episodes begin")
      .by_default("as in training; at first any that is not terminal");
}

void declare(SettingList& list, LearningSettings& learning) {
  list.choice("method", learning.method,
              "Natural policy gradient, natural actor-critic, or the plain gradient");
  list.choice("critic", learning.critic,
              "Least-squares temporal differences, the same by recursion, or stochastic steps");
  list.integer("episodes", learning.episodes, {1, 1 << 24}, "Episodes in an update, over all ranks");
  list.choice("reward", learning.reward, "What is maximised");
  list.real("discount", learning.discount, {0, 0.999999}, "What a reward is worth a step earlier")
      .by_default("0.99");
  list.real("trace-decay", learning.trace_decay, {0, 1},
            "Lambda: from trusting the critic, at 0, to trusting the rewards")
      .by_default("0.95");
  list.real("trust", learning.trust, {1e-12, 1e3},
            "npg, nac: an update's largest mean KL divergence, in nats")
      .by_default("0.05");
  list.real("rate", learning.rate, {1e-300, 1e300},
            "The step along the gradient; for npg and nac, the largest")
      .by_default("0.1 for vanilla, else no limit");
  list.integer("iterations", learning.iterations, {1, 10'000},
               "npg: the most Fisher-vector products in a solve")
      .by_default("20");
  list.real("damping", learning.damping, {1e-12, 1e3},
            "Added to the Fisher matrix's diagonal; it also sets the critic's ridge")
      .by_default("0.1, or 0.001 for a table");
  list.integer("waves", learning.waves, {0, 2048},
               "Random cosines of the observation among the critic's features")
      .by_default("64, or 0 for a table");
  list.real("memory", learning.memory, {0, 1},
            "lstd, rls: the share of the critic's evidence that outlives an update");
  list.real("critic-rate", learning.critic_rate, {1e-12, 1}, "td: the share of an error that a step corrects")
      .by_default("0.1");
}

}  // namespace infogeo::policies
