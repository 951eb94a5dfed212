"""What the policy gradients estimate and learn."""

from pathlib import Path

import gymnasium
import infogeo
import numpy as np
import pytest
from infogeo import policy
from numpy.testing import assert_allclose, assert_array_equal

# The next state is the action, and only staying in state 1 pays.
TWO_STATES = np.array([[s, a, a, 1, s * a] for s in (0, 1) for a in (0, 1)], dtype=float)


def random_process(states=4, actions=3):
    rng = np.random.default_rng(1)
    moves = rng.dirichlet(np.ones(states), (states, actions))
    rewards = rng.normal(size=(states, actions))
    table = np.array([[*place, moves[place], rewards[place[:2]]] for place in np.ndindex(moves.shape)])
    return table, moves, rewards, rng.normal(scale=0.5, size=(states, actions))


def exact_return(logits, moves, rewards, discount):
    """And the weight of each state and action in the Fisher matrix."""
    chances = np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
    flow = np.einsum("sa,sat->st", chances, moves)
    if discount is None:
        visits = np.linalg.matrix_power(flow, 200)[0]
    else:
        visits = np.linalg.inv(np.eye(len(flow)) - discount * flow).mean(axis=0)
    return visits @ (chances * rewards).sum(axis=1), visits / visits.sum(), chances


def exact_natural_gradient(logits, *process):
    """From its definition: differences of the return, and the Fisher matrix of each state."""
    nudges = 1e-6 * np.eye(logits.size).reshape(-1, *logits.shape)
    rises = [exact_return(logits + d, *process)[0] - exact_return(logits - d, *process)[0] for d in nudges]
    gradient = np.reshape(rises, logits.shape) / 2e-6
    _, visits, chances = exact_return(logits, *process)
    fishers = [share * (np.diag(p) - np.outer(p, p)) for share, p in zip(visits, chances, strict=True)]
    return np.array([np.linalg.pinv(f, rcond=1e-10) @ g for f, g in zip(fishers, gradient, strict=True)])


def estimate(table, logits, **settings):
    """The change of each state's logits, less their mean, that a policy which stays as it is would take."""
    initial = np.column_stack([logits.T, np.zeros(logits.shape[1])]).ravel()
    settings = {"steps": 1, "rate": 1e-300, "damping": 1e-8, "eval_episodes": 0} | settings
    Path("estimate.h5").unlink(missing_ok=True)
    policy.train(table, initial=initial, output="estimate.h5", max_environment_steps=10**9, **settings)
    direction = infogeo.read("estimate.h5")["direction"].reshape(logits.shape[1], -1)
    change = (direction[:, :-1] + direction[:, -1:]).T
    return change - change.mean(axis=1, keepdims=True)


@pytest.mark.filterwarnings("ignore::infogeo.InfogeoWarning")
class TestEstimates:
    @pytest.mark.parametrize("trace_decay", [0, 0.7])
    def test_the_critics_weights_have_their_closed_form(self, trace_decay):
        logits = np.array([[0.0, 0], [0, 1]])
        change = estimate(
            TWO_STATES, logits, method="nac", discount=0.9, trace_decay=trace_decay, episodes=200
        )
        assert_allclose(np.diff(change).ravel(), [8.306987954, 18.306987954], rtol=0.01)

    @pytest.mark.parametrize("method", ["npg", "nac"])
    @pytest.mark.parametrize("discount", [0.9, None])
    def test_they_converge_to_the_exact_natural_gradient(self, method, discount):
        table, moves, rewards, logits = random_process()
        exact = exact_natural_gradient(logits, moves, rewards, discount)
        aim = {"reward": "average"} if discount is None else {"discount": discount}
        errors = [
            np.linalg.norm(estimate(table, logits, method=method, episodes=episodes, **aim) - exact)
            / np.linalg.norm(exact)
            for episodes in (2, 512)
        ]
        assert errors[1] < min(0.03, errors[0] / 4)

    @pytest.mark.parametrize("memory", [0, 0.5, 1])
    def test_the_recursion_solves_the_least_squares_problem(self, memory):
        table, _, _, logits = random_process()
        settings = {"method": "nac", "steps": 3, "memory": memory, "damping": 1e-3}
        solved, recursive = (estimate(table, logits, critic=name, **settings) for name in ("lstd", "rls"))
        assert_allclose(recursive, solved, rtol=1e-6, atol=1e-6)

    def test_stochastic_steps_come_near_it(self):
        table, moves, rewards, logits = random_process()
        exact = exact_natural_gradient(logits, moves, rewards, 0.9)
        settings = {"critic": "td", "critic_rate": 0.003, "steps": 20, "trace_decay": 0.3, "damping": 1e-4}
        found = estimate(table, logits, method="nac", discount=0.9, **settings)
        assert np.linalg.norm(found - exact) < 0.1 * np.linalg.norm(exact)


@pytest.mark.parametrize("method", ["npg", "nac"])
def test_the_defaults_balance_the_pole_for_every_seed(method):
    for seed in range(10):
        report = policy.train("cartpole", method=method, seed=seed).report
        assert report["stop_reason"] == "target"
        assert report["mean_return"] >= 475, seed
        assert report["environment_steps"] < 150_000


@pytest.mark.parametrize(
    "settings", [{"method": "vanilla"}, {"hidden": [8]}, {"method": "nac", "critic": "rls"}]
)
def test_other_methods_balance_it(settings):
    assert policy.train("cartpole", **settings).report["mean_return"] > 450


def test_a_network_swings_the_pendulum_up():
    assert policy.train("pendulum", max_environment_steps=600_000).report["mean_return"] > -450


def test_a_tables_best_actions_are_found():
    table, moves, rewards, _ = random_process()
    values = np.zeros(4)
    for _ in range(300):
        values = (worth := rewards + 0.9 * moves @ values).max(axis=1)
    trained = policy.train(table, discount=0.9, max_environment_steps=300_000)
    assert_array_equal(trained.act(np.eye(4)), worth.argmax(axis=1))
    assert_allclose(trained.probabilities(np.eye(4)).sum(axis=1), 1)


@pytest.mark.parametrize("method", ["npg", "nac"])
@pytest.mark.parametrize(("scale", "logit"), [(1e7, 0), (1e-7, 0), (1, 12), (1e7, 700)])
def test_steps_stay_in_their_bound(method, scale, logit):
    table = TWO_STATES * [1, 1, 1, 1, scale]
    initial = [0, 0, logit, 0, 0, 0]
    trained = policy.train(table, method=method, initial=initial, trust=0.01, max_environment_steps=1)
    before = np.array([1, np.exp(-logit)]) / (1 + np.exp(-logit))
    divergences = (before * np.log(before / trained.probabilities(np.eye(2)))).sum(axis=1)
    assert trained.trace[0, 4] <= 0.01
    assert divergences.min() <= 0.01
    assert logit > 0 or divergences.mean() == pytest.approx(0.01, rel=0.2)


def test_a_policy_scores_the_same_inside_gymnasium():
    trained = policy.train("cartpole", no_target=True, max_environment_steps=1500)
    ours, theirs = (trained.evaluate(env, episodes=300) for env in (None, gymnasium.make("CartPole-v1")))
    assert 30 < ours["mean_return"] < 450
    spread = np.hypot(ours["standard_error"], theirs["standard_error"])
    assert ours["mean_return"] == pytest.approx(theirs["mean_return"], abs=4 * spread)


def test_a_search_finds_a_policy():
    found = policy.search("cartpole", target=-500, max_evaluations=5000)
    kept = policy.train("cartpole", initial=found.x, steps=0)
    assert found.fun == -500
    assert kept.evaluate(greedy=True)["mean_return"] > 400


@pytest.mark.parametrize(
    "flags", ["--env cartpole --method nac --critic rls", "--env pendulum", "--env cartpole"]
)
def test_a_resumed_run_and_python_have_the_bits_of_the_whole(flags, program):
    line = f"policy train {flags} --max-environment-steps"
    program(f"{line} 9000 -o whole.h5")
    program(f"{line} 2000 -o parts.h5")
    program(f"{line} 9000 -o parts.h5 --resume")
    settings = dict(zip(flags.replace("--", "").split()[::2], flags.split()[1::2], strict=True))
    whole = policy.Policy.load("whole.h5")
    for other in (policy.Policy.load("parts.h5"), policy.train(**settings, max_environment_steps=9000)):
        assert_array_equal(other.parameters, whole.parameters)
        assert_array_equal(other.trace, whole.trace)
    with pytest.raises(infogeo.InputError, match="trust"):
        policy.train(**settings, trust=0.3, output="parts.h5", resume=True)
