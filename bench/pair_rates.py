"""Pairs a second, from arrays in memory to an array in memory, after a check of the peer's values."""

import statistics
import time
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

Work = Callable[[], Any]
Case = tuple[str, Work, str, Work]


def pairs_per_second(work: Work) -> float:
    pairs, start = 0, time.process_time()
    while (seconds := time.process_time() - start) < 0.3:
        pairs += work().size
    return pairs / seconds


def row_by_row(distance: Callable[[Any, Any], Any], a: Any, b: Any) -> Any:
    return np.array([distance(point, b) for point in a])


def compare(cases: Iterable[Case]) -> None:
    print("| Points | infogeo, pairs a second | Peer | Its pairs a second | Speed |\n|---|---|---|---|---|")
    for name, ours, peer, theirs in cases:
        expected = theirs()
        np.testing.assert_allclose(ours()[: len(expected), : expected.shape[1]], expected, rtol=1e-5)
        rounds = [(pairs_per_second(ours), pairs_per_second(theirs)) for _ in range(3)]
        own, other = (statistics.median(rates) for rates in zip(*rounds, strict=True))
        print(f"| {name} | {own:.3g} | {peer} | {other:.3g} | {own / other:.1f} |", flush=True)
