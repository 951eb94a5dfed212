"""Geometry on the manifold `on`. infogeo.spd, gaussian and simplex have the same functions for theirs.

Points come in batches, whose axes are first. They may be NumPy arrays of any layout, paths, or tensors on a
GPU, whose results stay there. A lone point serves every row of the other arguments.
"""

from typing import Any, NamedTuple

from infogeo._arrays import compute, like, values

__all__ = [
    "Clusters",
    "Neighbours",
    "classify",
    "cluster",
    "distance",
    "exp_map",
    "geodesic",
    "log_map",
    "mean",
    "nearest",
    "pairwise_distances",
    "tangent",
    "transport",
]


class Neighbours(NamedTuple):
    distances: Any
    indices: Any


class Clusters(NamedTuple):
    labels: Any
    centres: Any
    distances: Any


@like("manifold distance", "pairwise", "nearest")
def distance(A: Any, B: Any, **settings: object) -> Any:
    """The distance between A[i] and B[i], for each i."""
    return values(compute("manifold distance", settings, A=("first", A), B=("second", B)))


@like("manifold distance", "pairwise", "nearest")
def pairwise_distances(A: Any, B: Any = None, **settings: object) -> Any:
    """The distance from each point of A to each of B, or of A itself."""
    second = ("second", A if B is None else B)
    return values(compute("manifold distance", settings | {"pairwise": True}, A=("first", A), B=second))


@like("manifold distance", "pairwise", "nearest")
def nearest(A: Any, B: Any, k: int = 1, **settings: object) -> Neighbours:
    """For each point of A, the k nearest of B, the nearest first."""
    result = compute("manifold distance", settings, A=("first", A), B=("second", B), k=("nearest", k))
    return Neighbours(result["result"], result["indices"])


@like("manifold mean")
def mean(X: Any, weights: Any = None, **settings: object) -> Any:
    """The weighted Karcher mean."""
    return values(compute("manifold mean", settings, X=("points", X), weights=("weights", weights)))


@like("manifold tangent")
def tangent(X: Any, base: Any = None, **settings: object) -> Any:
    """Each point as a vector of features, in the tangent space at `base` or else at their mean."""
    return values(compute("manifold tangent", settings, X=("points", X), base=("base", base)))


@like("manifold geodesic")
def geodesic(A: Any, B: Any, at: float = 0.5, **settings: object) -> Any:
    """The point at time `at` on the geodesic that is A at 0 and B at 1."""
    return values(compute("manifold geodesic", settings, A=("from", A), B=("to", B), at=("at", at)))


@like("manifold log")
def log_map(base: Any, X: Any, **settings: object) -> Any:
    """The tangent vector that leads from `base` to X."""
    return values(compute("manifold log", settings, base=("base", base), X=("points", X)))


@like("manifold exp")
def exp_map(base: Any, V: Any, **settings: object) -> Any:
    """The point that the tangent vector V leads to from `base`."""
    return values(compute("manifold exp", settings, base=("base", base), V=("vectors", V)))


@like("manifold transport")
def transport(A: Any, B: Any, V: Any, **settings: object) -> Any:
    """V, tangent at A, carried in parallel along the geodesic to B."""
    return values(compute("manifold transport", settings, A=("from", A), B=("to", B), V=("vectors", V)))


@like("manifold classify", "split", "groups", "folds", "test_labels")
def classify(train: Any, labels: Any, test: Any, **settings: object) -> Any:
    """The label of each test point, by the nearest class mean or the k nearest points."""
    return values(
        compute(
            "manifold classify",
            settings,
            train=("train", train),
            labels=("labels", labels),
            test=("test", test),
        )
    )


@like("manifold cluster")
def cluster(X: Any, k: int, **settings: object) -> Clusters:
    """k-means with Karcher means: each point's cluster, the centres, and its distance from its own."""
    result = compute("manifold cluster", settings, X=("points", X), k=("k", k))
    return Clusters(result["result"], result["centres"], result["distance"])
