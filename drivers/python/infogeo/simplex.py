"""Rows of probabilities, of the shape (..., states), by default under the Fisher metric.

A tangent vector is a velocity, which sums to 0. A score is a velocity divided by its point.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from infogeo import manifold
from infogeo._arrays import compute, like, on, values
from infogeo._types import Array, Input

__all__ = [
    "Flow",
    "PolytopeFlow",
    "classify",
    "cluster",
    "distance",
    "exp_map",
    "flow",
    "geodesic",
    "gradient",
    "log_map",
    "mean",
    "nearest",
    "pairwise_distances",
    "polarization",
    "polytope_flow",
    "score",
    "tangent",
    "transport",
    "transport_score",
]


class Flow(NamedTuple):
    """Where flows end. `path` is None unless `samples` were asked for."""

    end: Array
    path: Array


class PolytopeFlow(NamedTuple):
    """The statistics' means, the natural parameters and the function's mean at the end, then on the way."""

    end: Array
    natural: Array
    value: Array
    path: Array
    values: Array


@like("simplex geodesic", "connection")
def geodesic(
    A: Input, B: Input, at: float = 0.5, connection: str = "fisher-rao", **settings: object
) -> Array:
    """The point at time `at` from A to B, along the "fisher-rao", "exponential" or "mixture" geodesic."""
    if connection == "fisher-rao":
        return manifold.geodesic(A, B, at, on="simplex", **settings)  # type: ignore[arg-type]
    settings |= {"connection": connection}
    return values(compute("simplex geodesic", settings, A=("from", A), B=("to", B), at=("at", at)))


@like("simplex score")
def score(P: Input, velocity: Input, **settings: object) -> Array:
    """The score of a curve through P: its velocity over P, and 0 where both are 0."""
    return values(compute("simplex score", settings, P=("points", P), velocity=("velocities", velocity)))


@like("simplex gradient")
def gradient(P: Input, partials: Input, **settings: object) -> Array:
    """The statistical gradient: a function's partial derivatives, less their mean under P."""
    return values(compute("simplex gradient", settings, P=("points", P), partials=("partials", partials)))


@like("simplex transport")
def transport_score(A: Input, B: Input, U: Input, **settings: object) -> Array:
    """The score U at A, carried to B by the exponential or the mixture connection."""
    return values(compute("simplex transport", settings, A=("from", A), B=("to", B), U=("scores", U)))


@like("simplex polarization")
def polarization(P: Input, **settings: object) -> Array:
    """Reynal-Querol's measure, 4 sum p^2 (1 - p)."""
    return values(compute("simplex polarization", settings, P=("points", P)))


@like("simplex flow", "objective", "command")
def flow(
    function: str | Callable[[NDArray[np.float64]], ArrayLike],
    P: Input,
    time: float = 1.0,
    **settings: object,
) -> Flow:
    """The gradient flow from each row of P.

    `function` is "polarization", "entropy", or takes a row and gives its partial derivatives or its value.
    """
    users = function if callable(function) else None
    result = compute(
        "simplex flow",
        settings,
        users,
        function=("objective", None if users else function),
        P=("points", P),
        time=("time", time),
    )
    return Flow(result["result"], result.arrays.get("path"))


@like("simplex polytope")
def polytope_flow(statistics: Input, f: Input, time: float = 1.0, **settings: object) -> PolytopeFlow:
    """The flow of the mean of f (states) in the exponential family with these statistics (states, n)."""
    result = compute(
        "simplex polytope",
        settings,
        statistics=("statistics", statistics),
        f=("values", f),
        time=("time", time),
    )
    along = map(result.arrays.get, ("path", "values"))
    return PolytopeFlow(result["result"], result["natural"], values(result, "value"), *along)


distance = on("simplex", manifold.distance)
pairwise_distances = on("simplex", manifold.pairwise_distances)
nearest = on("simplex", manifold.nearest)
mean = on("simplex", manifold.mean)
tangent = on("simplex", manifold.tangent)
log_map = on("simplex", manifold.log_map)
exp_map = on("simplex", manifold.exp_map)
transport = on("simplex", manifold.transport)
classify = on("simplex", manifold.classify)
cluster = on("simplex", manifold.cluster)
