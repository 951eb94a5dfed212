"""The experimental options of net train against their controls, on three spirals in 12 dimensions.

Every arm gets the same number of random settings on the tuning seeds, and then runs on 20 other seeds.
"""

import functools
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import infogeo
import numpy as np
from scipy import stats

TRIALS, TUNING_SEEDS, SEEDS = 24, range(100, 104), range(20)
USUAL: dict[str, Any] = {"hidden": 24, "activation": "tanh", "optimizer": "sgd", "momentum": 0, "batch": 32}
SGD_EPOCHS = 40
RATES: dict[str, tuple[float, float]] = {"rate": (0.05, 10)}


class Arm(NamedTuple):
    name: str
    settings: dict[str, Any]
    ranges: dict[str, tuple[float, float]]
    tangents: str = ""


@functools.cache
def spirals(seed: int) -> tuple[Any, Any]:
    """6,000 points. The first 1,000 at most are trained on, and the last 5,000 tested."""
    rng = np.random.default_rng(seed)
    labels, radii = np.arange(6000) % 3, rng.uniform(0.15, 1, 6000)
    angles = 2 * np.pi * labels / 3 + 5 * radii + rng.normal(0, 0.15, 6000)
    points = radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    return points @ rng.normal(size=(2, 12)) + rng.normal(0, 0.02, (6000, 12)), labels


@functools.cache
def tangents(seed: int, kind: str) -> Any:
    if kind == "random":
        return np.random.default_rng(seed).normal(size=(40, 2, 12))
    x = spirals(seed)[0]
    return infogeo.ContractiveEncoder(24, random_state=seed).fit(x[:1000]).tangents(x[:40], 2)


def report(seed: int, count: int, settings: dict[str, Any], **job: Any) -> Any:
    x, y = spirals(seed)
    network = infogeo.Network(random_state=seed, **USUAL | settings)
    try:
        return network.fit(x[:count], y[:count], test_images=x[1000:], test_labels=y[1000:], **job).report_
    except infogeo.InputError:
        raise
    except infogeo.Error:  # it diverged
        return {"test_loss": np.inf, "test_accuracy": 0}


def seconds(settings: dict[str, Any]) -> float:
    return float(min(report(0, 1000, settings | {"epochs": 20, "rate": 0.01})["seconds"] for _ in range(15)))


def loss_in_equal_time(arm: Arm) -> Callable[[int, dict[str, Any]], float]:
    epochs = max(round(SGD_EPOCHS * seconds({}) / seconds(arm.settings)), 1)
    return lambda seed, tried: report(seed, 1000, arm.settings | tried | {"epochs": epochs})["test_loss"]


def error_with_30_labels(arm: Arm) -> Callable[[int, dict[str, Any]], float]:
    def error(seed: int, tried: dict[str, Any]) -> float:
        settings = arm.settings | tried | {"epochs": 400, "validation": 0.25}
        given = tangents(seed, arm.tangents) if arm.tangents else None
        return float(1 - report(seed, 40, settings, tangents=given)["test_accuracy"])

    return error


def tuned_results(arm: Arm, measure: Callable[[int, dict[str, Any]], float]) -> Any:
    rng = np.random.default_rng(0)
    trials = [
        {name: float(np.exp(rng.uniform(*np.log(ends)))) for name, ends in arm.ranges.items()}
        for _ in range(TRIALS)
    ]
    best = min(trials, key=lambda tried: sum(measure(seed, tried) for seed in TUNING_SEEDS))
    return np.array([measure(seed, best) for seed in SEEDS])


def compare(title: str, arms: list[Arm], measure_of: Callable[[Arm], Any]) -> None:
    """The first arm is the proposal."""
    results = [tuned_results(arm, measure_of(arm)) for arm in arms]
    print(f"| **{title}** | {arms[0].name} | {results[0].mean():.4f} | |")
    for arm, control in zip(arms[1:], results[1:], strict=True):
        gain = control - results[0]
        margin = stats.t.ppf(0.975, len(gain) - 1) * stats.sem(gain)
        print(f"| | {arm.name} | {control.mean():.4f} | {gain.mean():+.4f} ± {margin:.4f} |", flush=True)


def main() -> None:
    warnings.simplefilter("ignore", infogeo.InfogeoWarning)
    print("| Proposal, and measure | Arm | Mean | The proposal's gain over it |\n|---|---|---|---|")
    sgd = Arm("SGD", {}, RATES)
    compare(
        "Metric learning, test loss",
        [
            *(Arm(f"{k} buckets", {"learn_metric": "tangents", "buckets": k}, RATES) for k in (32, 8, 128)),
            sgd,
            Arm("random vectors", {"learn_metric": "random"}, RATES),
            Arm("diagonal Fisher", {"learn_metric": "diagonal"}, {"rate": (0.001, 1), "damping": (1e-3, 1)}),
            Arm("PRONG", {"optimizer": "prong"}, RATES),
        ],
        loss_in_equal_time,
    )
    weighted = RATES | {"tangent_weight": (0.001, 3)}
    compare(
        "Pair penalty, test error",
        [
            Arm("labelled pairs", {"pairs": "labelled"}, weighted, "learnt"),
            Arm("no penalty", {}, RATES),
            Arm("tangent propagation", {"tangent_step": 0.01}, weighted, "learnt"),
            Arm("shuffled labels", {"pairs": "shuffled"}, weighted, "learnt"),
            Arm("random bases", {"pairs": "labelled"}, weighted, "random"),
        ],
        error_with_30_labels,
    )
    compare(
        "Acceleration, test loss",
        [
            Arm("linear dynamics", {"accelerate": "dynamics"}, RATES),
            sgd,
            Arm("momentum 0.9", {"momentum": 0.9}, {"rate": (0.01, 2)}),
            Arm("straight line", {"accelerate": "line"}, RATES),
        ],
        loss_in_equal_time,
    )


if __name__ == "__main__":
    main()
