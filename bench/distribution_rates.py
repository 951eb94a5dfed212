"""Distances between distributions, and what each is compared with."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from geomstats.information_geometry.categorical import CategoricalDistributions
from geomstats.information_geometry.normal import CenteredNormalDistributions, UnivariateNormalDistributions
from infogeo import gaussian, simplex
from pair_rates import Case, row_by_row
from scipy import optimize, special
from scipy.spatial.distance import cdist


def lifted_distance(a: Any, b: Any) -> float:
    """No peer has it, so this is the same lift, by SciPy's Levenberg-Marquardt."""
    d = len(a)
    whitener = np.linalg.inv(np.linalg.cholesky(a[:, :d]))
    m, c = whitener @ (b[:, d] - a[:, d]), whitener @ np.linalg.cholesky(b[:, :d])
    blocks, shear, upper = np.eye(2 * d + 1), np.eye(2 * d + 1), np.triu_indices(d, 1)
    blocks[:d, :d], blocks[-d:, -d:] = np.linalg.inv(c).T, c
    shear[d, :d], shear[-d:, d] = m, -m

    def logarithm(free: Any) -> Any:
        skew = np.zeros((d, d))
        skew[upper] = free
        shear[-d:, :d] = skew - skew.T - np.outer(m, m) / 2
        u, sigma, _ = np.linalg.svd(shear @ blocks)
        return (u * np.log(sigma) @ u.T).ravel()

    free, _ = optimize.leastsq(logarithm, np.zeros(len(upper[0])))
    return float(np.linalg.norm(logarithm(free)))


def by_cdist(a: Any, b: Any) -> Any:
    return 4 * np.arcsin(cdist(np.sqrt(a), np.sqrt(b)) / 2)


def by_product(a: Any, b: Any) -> Any:
    return 2 * np.arccos(np.sqrt(a) @ np.sqrt(b).T)


def kl_rows(p: Any, q: Any) -> Any:
    return special.rel_entr(p, q).sum(axis=1)


def cases() -> Iterator[Case]:
    rng = np.random.default_rng(0)
    for states in (10, 100, 1000):
        p, q = rng.dirichlet(np.ones(states), (2, 2000))
        name, ours = f"Simplex, {states} states", partial(simplex.pairwise_distances, p, q)
        yield (
            name,
            ours,
            "geomstats",
            partial(row_by_row, CategoricalDistributions(states - 1).metric.dist, p[:8], q),
        )
        yield name, ours, "SciPy's `cdist` of the roots", partial(by_cdist, p[:200], q)
        yield name, ours, "NumPy's product of the roots", partial(by_product, p, q)
        if states == 100:
            yield (
                name + ", KL",
                partial(ours, metric="kl"),
                "SciPy's `rel_entr`",
                partial(row_by_row, kl_rows, p[:8], q),
            )
    normals = np.stack([rng.normal(size=(2, 2000)), rng.uniform(0.3, 3, (2, 2000))], axis=-1)
    points = gaussian.pack(normals[..., 1, None, None] ** 2, normals[..., :1])
    peer = partial(row_by_row, UnivariateNormalDistributions().metric.dist, normals[0, :50], normals[1])
    yield "Gaussians, d = 1", partial(gaussian.pairwise_distances, *points), "geomstats", peer
    for d in (2, 3, 5, 10):
        signals = rng.normal(size=(2, 600 // d, d, 2 * d + 2))
        covariances = signals @ signals.mT / (2 * d + 2)
        a, b = gaussian.pack(covariances, rng.normal(size=(2, 600 // d, d)))
        name = f"Gaussians, d = {d}"
        solved = partial(row_by_row, lambda x, rows: [lifted_distance(x, y) for y in rows], a[:3], b[:10])
        yield name, partial(gaussian.pairwise_distances, a, b), "SciPy's `leastsq`", solved
        if d in (3, 10):
            centred = partial(
                row_by_row, CenteredNormalDistributions(d).metric.dist, covariances[0, :20], covariances[1]
            )
            yield (
                name + ", equal means",
                partial(gaussian.pairwise_distances, *gaussian.pack(covariances)),
                "geomstats",
                centred,
            )
