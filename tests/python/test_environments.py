"""The built-in environments, tables, plug-ins and Gymnasium's."""

import subprocess
from pathlib import Path

import gymnasium
import infogeo
import numpy as np
import pandas as pd
import pytest
from gymnasium import spaces
from infogeo import policy
from numpy.testing import assert_allclose, assert_array_equal

TOP = Path(__file__).resolve().parents[2]
HEADER = "state,action,next_state,probability,reward\n"
ROWS = "0,0,0,1,0\n0,1,0,0.5,0\n0,1,1,0.5,1\n"


@pytest.mark.parametrize(("name", "theirs"), [("cartpole", "CartPole-v1"), ("pendulum", "Pendulum-v1")])
def test_each_step_is_gymnasiums(name, theirs):
    played = policy.train(name, max_environment_steps=3000, no_target=True).evaluate(
        episodes=8, trajectories=True
    )
    env = gymnasium.make(theirs)
    for seen, actions, rewards, length in zip(
        *(played[part] for part in ("observations", "actions", "rewards", "length")), strict=True
    ):
        env.reset()
        for t in range(length):
            x = seen[t]
            env.unwrapped.state = x if name == "cartpole" else np.array([np.arctan2(x[1], x[0]), x[2]])
            after, reward, *ends, _ = env.step(int(actions[t]) if name == "cartpole" else actions[t])
            assert_allclose(seen[t + 1], after, rtol=1e-6, atol=1e-7)
            assert rewards[t] == pytest.approx(reward, rel=1e-9)
            assert any(ends) == (t == length - 1)


class Bandit(gymnasium.Env):
    """The best action is the observation less 7. From step `sound` on, it answers with `fault`."""

    observation_space, action_space = spaces.Discrete(2, start=5), spaces.Discrete(2, start=-2)

    def __init__(self, sound=np.inf, fault=None):
        self.sound, self.fault = sound, fault

    def reset(self, seed=None):
        self.seen = 5 + seed % 2
        return self.seen, {}

    def step(self, action):
        self.sound -= 1
        if self.sound < 0:
            return self.fault()
        return self.seen, action == self.seen - 7, True, False, {}


def test_discrete_spaces_may_start_anywhere():
    trained = policy.train(Bandit(), episodes=32, max_environment_steps=2000)
    assert_array_equal(trained.act(np.eye(2)), [0, 1])


def test_gymnasiums_own_pole_is_balanced():
    assert policy.train(gymnasium.make("CartPole-v1"), target=475).report["mean_return"] >= 475


def test_continuous_actions_stay_in_their_bounds():
    class Aim(gymnasium.Env):
        observation_space = spaces.Box(-1, 1, (1, 1))
        action_space = spaces.Box(np.float32([10, -np.inf]), np.float32([20, np.inf]))

        def reset(self, seed=None):
            return np.zeros((1, 1)), {}

        def step(self, action):
            assert self.action_space.contains(action)
            return np.zeros((1, 1)), -np.sum((action - [18, -1]) ** 2), True, False, {}

    trained = policy.train(Aim(), hidden=[], episodes=64, max_environment_steps=8000)
    assert_allclose(trained.act([0.0]), [18, -1], atol=0.2)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ((5, np.nan, True, False, {}), "a reward of nan"),
        ((5, None, True, False, {}), "None as a reward"),
        ((9, 0, True, False, {}), "observation 9, outside"),
        ((5, 0, True, {}), "terminated, truncated"),
    ],
)
def test_a_wrong_answer_is_named(answer, cause):
    with pytest.raises(infogeo.InputError, match=cause):
        policy.train(Bandit(20, lambda: answer))


def test_an_environments_exception_loses_nothing():
    with pytest.raises(ZeroDivisionError):
        policy.train(Bandit(100, lambda: 1 / 0), max_environment_steps=300, output="p.h5")
    assert infogeo.read("p.h5")["stop_reason"] == "environment"
    resumed = policy.train(Bandit(), output="p.h5", resume=True)
    assert_array_equal(resumed.parameters, policy.train(Bandit(), max_environment_steps=300).parameters)


def test_a_plugin_is_learnt_on_any_threads():
    source = TOP / "jobs/environments/corridor.c"
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-I", TOP / "engine/policies", source, "-o", "c.so"], check=True
    )
    settings = {"env_plugin": "c.so", "env_argument": 12, "max_environment_steps": 20_000}
    one, two = (policy.train(**settings, threads=threads) for threads in (1, 2))
    assert_array_equal(one.parameters, two.parameters)
    assert -14 < one.evaluate(env_plugin="c.so", greedy=True)["mean_return"] < -11
    with pytest.raises(infogeo.InputError, match="the corridor's length"):
        policy.train(env_plugin="c.so", env_argument="wide")
    with pytest.raises(infogeo.InputError, match="not trained in a built-in"):
        one.evaluate()


def test_a_table_reads_the_same_however_it_is_saved():
    Path("plain.csv").write_text(HEADER + ROWS)
    Path("bare.csv").write_text(ROWS)
    Path("excel.csv").write_text(
        "Reward;Next State;Probability;Action;State\r\n1;1;0,5;1;0\r\n0;0;0,5;1;0\r\n0;0;1;0;0\r\n",
        "utf-8-sig",
    )
    tables = ["plain.csv", "bare.csv", "excel.csv", pd.read_csv("plain.csv").iloc[:, ::-1]]
    first, *others = (policy.train(table, max_environment_steps=500).parameters for table in tables)
    for other in others:
        assert_array_equal(other, first)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEADER + ROWS.replace("0.5,1", "0.4,1"), "state 0 and action 1 add up to 0.9"),
        (HEADER + ROWS + "1,1,0,1,0\n", "state 1 and action 0 add up to 0"),
        (HEADER + ROWS + "1.5,1,0,1,0\n", "state of .* is 1.5"),
        (HEADER + ROWS + "1,0,0,1,inf\n", "reward of .* is inf"),
        (HEADER.replace("reward", "cost") + ROWS, "named reward"),
        (HEADER + "0,0,0,1,0\n", "only one action"),
    ],
)
def test_a_bad_table_is_refused(text, cause):
    Path("t.csv").write_text(text)
    with pytest.raises(infogeo.InputError, match=cause):
        policy.train("t.csv")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"env": "cart-pole"}, "neither built in nor a file"),
        ({"env": "cartpole", "reward": "average"}, "a task that goes on"),
        ({"env": "cartpole", "method": "vanilla", "trust": 0.1}, "does not go with"),
        ({"env": "cartpole", "initial": [1, 2]}, "has 2 numbers"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, cause):
    with pytest.raises(infogeo.InputError, match=cause):
        policy.train(**settings)


def test_a_policy_acts_in_an_environments_own_spaces():
    lake = gymnasium.make("FrozenLake-v1")
    shifted = gymnasium.wrappers.TransformAction(lake, lambda a: a - 5, gymnasium.spaces.Discrete(4, start=5))
    trained = policy.train(shifted, steps=2)
    assert [trained.act(state, shifted) for state in range(16)] == list(5 + trained.act(np.eye(16)))
    with pytest.raises(infogeo.InputError, match="1 in its place"):
        trained.act(3)
    with pytest.raises(infogeo.InputError, match="is a class"):
        policy.train(type(lake.unwrapped))


def test_a_table_that_marks_endings_is_refused():
    Path("done.csv").write_text("state,action,next_state,probability,reward,Done\n0,0,0,1,1,1\n0,1,0,1,0,0\n")
    with pytest.raises(infogeo.InputError, match="cannot end an episode"):
        policy.train("done.csv")
