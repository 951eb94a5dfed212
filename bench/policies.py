"""Policy gradients and independent components, on one thread. Prints Markdown tables."""

import argparse
import time
import warnings
from collections.abc import Iterable
from typing import Any

import gymnasium
import infogeo
import numpy as np
from infogeo import policy
from sklearn.decomposition import FastICA

TUNING_SEEDS = range(1000, 1010)


def runs(seeds: Iterable[int], **settings: Any) -> Any:
    """A row for each: its steps, the steps until a batch first averaged 475, and its fresh mean return."""
    rows = []
    for seed in seeds:
        trained = policy.train("cartpole", seed=seed, **settings)
        steps = trained.report["environment_steps"]
        first = min(trained.trace[trained.trace[:, 2] >= 475, 1], default=steps)
        rows.append((steps, first, trained.report["mean_return"]))
    return np.array(rows)


def tuned_vanilla(scaling: str) -> dict[str, Any]:
    """The fewest steps in the mean, where a seed that fails costs its whole budget."""
    grid = [
        {"method": "vanilla", "scaling": scaling, "rate": rate, "episodes": episodes}
        for rate in (0.3, 1, 3, 10, 30)
        for episodes in (2, 6, 16)
    ]
    return min(
        grid, key=lambda tried: runs(TUNING_SEEDS, max_environment_steps=300_000, **tried)[:, 0].mean()
    )


def cartpole() -> None:
    print(
        "| Settings | Seeds 0 to 9 at 475 | Their median steps | Of 100 seeds | Median steps "
        "| To a first batch at 475 |"
    )
    print("|---|---|---|---|---|---|")
    for settings in ({"method": "npg"}, {"method": "nac"}, tuned_vanilla("columns"), tuned_vanilla("none")):
        steps, first, returns = runs(range(100), **settings).T
        flags = " ".join(f"--{name} {value}" for name, value in settings.items())
        print(
            f"| `{flags}` | {np.sum(returns[:10] >= 475)} | {np.median(steps[:10]):,.0f} "
            f"| {np.sum(returns >= 475)} | {np.median(steps):,.0f} | {np.median(first):,.0f} |"
        )


def environments() -> None:
    print(
        "| Environment | Return | In Gymnasium | Steps a second | Beside Gymnasium |\n|---|---|---|---|---|"
    )
    for name, theirs in (("cartpole", "CartPole-v1"), ("pendulum", "Pendulum-v1")):
        trained = policy.train(name)
        scores, rates = [], []
        for env, episodes in ((None, 5000), (gymnasium.make(theirs), 300)):
            start = time.perf_counter()
            played = trained.evaluate(env, episodes=episodes)
            rates.append(episodes * played["mean_length"] / (time.perf_counter() - start))
            scores.append(f"{played['mean_return']:.1f} ± {played['standard_error']:.1f}")
        print(f"| {name} | {' | '.join(scores)} | {rates[0]:.2g} | {rates[0] / rates[1]:.0f} |")


def amari_error(product: Any) -> float:
    size = np.abs(product)
    excess = sum((size.sum(axis) / size.max(axis) - 1).sum() for axis in (0, 1))
    return float(excess / (2 * len(size) * (len(size) - 1)))


def components() -> None:
    print("| Sources | Samples | Our error | FastICA's | Our time over its |\n|---|---|---|---|---|")
    for heavy, light, samples in ((4, 0, 5000), (0, 4, 5000), (8, 8, 20_000), (32, 32, 50_000)):
        results = []
        for seed in range(5):
            rng = np.random.default_rng(seed)
            sources = np.hstack([rng.laplace(size=(samples, heavy)), rng.uniform(size=(samples, light))])
            mixing = rng.normal(size=(heavy + light, heavy + light))
            signals = sources / sources.std(axis=0) @ mixing.T
            for model in (infogeo.ICA(random_state=seed), FastICA(random_state=seed)):
                start = time.perf_counter()
                model.fit(signals)
                results.append((time.perf_counter() - start, amari_error(model.components_ @ mixing)))
        ours, theirs = np.mean(results[::2], axis=0), np.mean(results[1::2], axis=0)
        print(
            f"| {heavy} Laplace, {light} uniform | {samples:,} | {ours[1]:.4f} | {theirs[1]:.4f} "
            f"| {ours[0] / theirs[0]:.1f} |"
        )


def main() -> None:
    tables = {table.__name__: table for table in (cartpole, environments, components)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=tables)
    warnings.simplefilter("ignore", infogeo.InfogeoWarning)  # a seed that fails is counted
    tables[parser.parse_args().table]()


if __name__ == "__main__":
    main()
