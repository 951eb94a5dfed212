"""What a small call from Python costs, beside pyRiemann. Both take their usual threads."""

import statistics
import timeit
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from infogeo import spd
from numpy.typing import NDArray
from pyriemann.geometry import base, distance, mean


def covariances(count: int, n: int, seed: int) -> NDArray[np.float64]:
    signals = np.random.default_rng(seed).normal(size=(count, n, 4 * n))
    return signals @ signals.transpose(0, 2, 1) / (4 * n)


def print_race(
    name: str, calls: tuple[Callable[..., Any], Callable[..., Any]], *arrays: NDArray[np.float64]
) -> None:
    """The tools take turns, so that a busy spell of the machine falls on both."""
    ours, theirs = (partial(call, *arrays) for call in calls)
    np.testing.assert_allclose(ours(), theirs(), atol=1e-7)
    repeats = max(1, int(0.03 / timeit.timeit(theirs, number=1)))
    times = [
        [1e6 * timeit.timeit(call, number=repeats) / repeats for call in (ours, theirs)] for _ in range(9)
    ]
    first, second = np.median(times, axis=0)
    ratio = statistics.median(a / b for a, b in times)
    print(f"| {name} | {first:,.0f} | {second:,.0f} | {ratio:.2f} |", flush=True)


def main() -> None:
    print("| Call | Microseconds | pyRiemann's | Ratio |\n|---|---|---|---|")
    print_race("`logm`, one 3 x 3", (spd.logm, base.logm), covariances(1, 3, 0)[0])
    for count in (1, 10, 300):
        a, b = covariances(count, 22, 0), covariances(count, 22, 1)
        print_race(f"`logm`, {count} of 22 x 22", (spd.logm, base.logm), a)
        print_race(f"`distance`, {count}", (spd.distance, distance.distance_riemann), a, b)
        print_race(f"`mean`, {count}", (spd.mean, mean.mean_riemann), a)


if __name__ == "__main__":
    main()
