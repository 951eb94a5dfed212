"""The headline workloads as a practised user of an array library writes them.

Each gives a function that does a step and returns its result.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
from libraries import Array, NumPy

Step = Callable[[], Any]
DOCUMENT_ITERATIONS = 10  # about what infogeo's documents take late in a run, and far fewer than early


def padded_groups(counts: Any, topics: int) -> list[tuple[Array, Array]]:
    """Words and counts of documents of like length, in arrays whose weights take at most 1 GiB."""
    lengths = np.diff(counts.indptr)
    widths = (2 ** (np.ceil(2 * np.log2(np.maximum(lengths, 16))) / 2)).round().astype(int)
    groups = []
    for width in np.unique(widths):
        members = np.flatnonzero(widths == width)
        for part in np.array_split(members, -(-len(members) * width * topics // 2**28)):
            present = np.arange(width) < lengths[part, None]
            # Padding has no count, and scattered words so that its sums do not contend for one row.
            words = np.arange(present.size).reshape(present.shape) % counts.shape[1]
            numbers = np.zeros(present.shape, np.float32)
            words[present], numbers[present] = counts[part].indices, counts[part].data
            groups.append((words, numbers))
    return groups


def lda(library: NumPy, counts: Any, topics: int, rate: float = 0.1) -> Step:
    """A step of stochastic variational inference on one batch (Hoffman, Blei and Bach, 2010)."""
    xp, alpha, eta = library.xp, 1 / topics, 0.01
    groups = [tuple(map(library.array, group)) for group in padded_groups(counts, topics)]
    table = library.array(1 + np.random.default_rng(0).random((counts.shape[1], topics), np.float32))

    @library.compile
    def weigh(table: Array) -> Array:
        return xp.exp(library.digamma(table) - library.digamma(table.sum(0)))

    @library.compile
    def expected_counts(weights: Array, words: Array, numbers: Array) -> Array:
        rows = weights[words]

        def shares(gamma: Array) -> tuple[Array, Array]:
            theta = xp.exp(library.digamma(gamma))
            return theta, numbers / ((rows @ theta[:, :, None])[:, :, 0] + 1e-30)

        def improve(gamma: Array) -> Array:
            theta, ratios = shares(gamma)
            return alpha + theta * (ratios[:, None] @ rows)[:, 0]

        theta, ratios = shares(library.repeat(DOCUMENT_ITERATIONS - 1, improve, xp.ones_like(rows[:, 0])))
        return (ratios[:, :, None] * theta[:, None]).reshape(-1, topics)

    def step() -> Array:
        nonlocal table
        weights = weigh(table)
        sums = xp.zeros_like(table)
        for words, numbers in groups:
            sums = library.add_rows(sums, words.reshape(-1), expected_counts(weights, words, numbers))
        table = (1 - rate) * table + rate * (eta + sums * weights)
        return table

    return step


def matrix_function(library: NumPy, name: str, matrices: Array) -> Step:
    """By the batched eigensolver."""

    @library.compile
    def function(matrices: Array) -> Array:
        values, vectors = library.xp.linalg.eigh(matrices)
        return (vectors * getattr(library.xp, name)(values)[:, None]) @ vectors.swapaxes(1, 2)

    return lambda: function(matrices)


def exponential_by_products(library: NumPy, matrices: Array) -> Step:
    function = library.compile(library.expm)
    return lambda: function(matrices)


def factors(library: NumPy, width: int, batch: int) -> Step:
    inputs, deltas = map(library.array, np.random.default_rng(0).random((2, batch, width), np.float32))
    function = library.compile(lambda a, g: (a.T @ a / batch, g.T @ g / batch))
    return lambda: function(inputs, deltas)


def kfac(library: NumPy, widths: tuple[int, ...], batch: int, refresh: int) -> Step:
    """`refresh` updates, of which the first renews the inverses; returns the last loss.

    As in infogeo, the first layer's inputs count as white and need no factor.
    """
    xp, draw = library.xp, np.random.default_rng(0)
    examples = library.array(draw.standard_normal((batch, widths[0]), np.float32))
    classes = np.eye(widths[-1], dtype=np.float32)
    targets, sampled = (library.array(classes[draw.integers(widths[-1], size=batch)]) for _ in range(2))
    weights = [library.array(draw.standard_normal((n, m), np.float32) / n**0.5) for n, m in pairwise(widths)]
    identities = {n: library.array(np.eye(n, dtype=np.float32)) for n in widths}

    def passes(weights: list[Array], labels: Array) -> tuple[list[Array], list[Array], Array]:
        inputs = [examples]
        for layer in weights[:-1]:
            sums = inputs[-1] @ layer
            inputs.append(sums * (sums > 0))
        scores = inputs[-1] @ weights[-1]
        scores = xp.exp(scores - xp.amax(scores, 1)[:, None])
        chances = scores / scores.sum(1)[:, None]
        deltas = [chances - labels]
        for layer, entering in zip(weights[:0:-1], inputs[:0:-1], strict=True):
            deltas.insert(0, (deltas[0] @ layer.T) * (entering > 0))
        return inputs, deltas, chances

    def damped_inverse(rows: Array) -> Array:
        return xp.linalg.inv(rows.T @ rows / batch + 0.1 * identities[rows.shape[1]])

    @library.compile
    def invert(weights: list[Array]) -> tuple[list[Array], list[Array]]:
        inputs, deltas, _ = passes(weights, sampled)
        return [damped_inverse(a) for a in inputs[1:]], [damped_inverse(g) for g in deltas]

    @library.compile
    def update(weights: list[Array], left: list[Array], right: list[Array]) -> tuple[list[Array], Array]:
        inputs, deltas, chances = passes(weights, targets)
        steps = [a.T @ g @ inverse for a, g, inverse in zip(inputs, deltas, right, strict=True)]
        steps[1:] = [inverse @ step for inverse, step in zip(left, steps[1:], strict=True)]
        return [layer - 0.01 / batch * step for layer, step in zip(weights, steps, strict=True)], chances

    def step() -> Array:
        nonlocal weights
        inverses = invert(weights)
        for _ in range(refresh):
            weights, chances = update(weights, *inverses)
        return -xp.log((chances * targets).sum(1)).mean()

    return step


def xnes(library: NumPy, d: int, population: int) -> Step:
    """A generation on the ellipsoid (Glasmachers et al., 2010); returns the best value.

    Below d candidates the exponential is taken in their span, as infogeo takes it.
    """
    xp, rate = library.xp, (9 + 3 * float(np.log(d))) / (5 * d**1.5)
    shares = np.maximum(0, np.log(population / 2 + 1) - np.log(np.arange(1, population + 1)))
    utilities = library.array(shares / shares.sum() - 1 / population)
    axes = library.array(np.logspace(0, 6, d))
    identity = library.array(np.eye(population)) if population < d else None
    mean, factor = library.array(np.full(d, 3.0)), library.array(2 * np.eye(d))

    @library.compile
    def generation(mean: Array, factor: Array, noise: Array) -> tuple[Array, Array, Array]:
        moves = noise @ factor.T
        values = (mean + moves) ** 2 @ axes
        weights = utilities[xp.argsort(xp.argsort(values))]
        weighted = rate / 2 * weights[:, None] * noise
        if identity is None:
            factor = factor @ library.expm(noise.T @ weighted)
        else:
            series, gram = identity, weighted @ noise.T
            for term in range(6, 1, -1):  # of (exp(x) - 1) / x
                series = identity + gram @ series / term
            factor = factor + moves.T @ (series @ weighted)
        return mean + weights @ moves, factor, values.min()

    def step() -> Array:
        nonlocal mean, factor
        mean, factor, best = generation(mean, factor, library.normal(population, d))
        return best

    return step
