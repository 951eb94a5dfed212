"""Geometry on the manifold `on`. infogeo.spd has the same functions with on="spd".

Points come in batches, whose axes are first. They may be NumPy arrays of any layout, paths, or tensors on a
GPU, whose results stay there. A lone point serves every row of the other arguments.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar

from infogeo._commands import IN_MEMORY, Call, Result, takes_settings_of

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

_Function = TypeVar("_Function")


class Neighbours(NamedTuple):
    distances: Any
    indices: Any


class Clusters(NamedTuple):
    labels: Any
    centres: Any
    distances: Any


def _like(command: str, *but: str) -> Callable[[_Function], _Function]:
    return takes_settings_of(command, "output", "overwrite", *but)


def _compute(command: str, settings: Mapping[str, object], **arguments: tuple[str, object]) -> Result:
    """Each keyword is the caller's name for a (setting, value)."""
    given = dict(arguments.values()) | {"output": IN_MEMORY}
    if clash := given.keys() & settings.keys():
        raise TypeError(f"unexpected keyword {clash.pop()!r}; infogeo.run takes every setting")
    names = {setting: name for name, (setting, _) in arguments.items()}
    return Call(command, given | dict(settings), names).run()


def _values(result: Result) -> Any:
    return result["result"][()] if getattr(result["result"], "ndim", None) == 0 else result["result"]


@_like("manifold distance", "pairwise", "nearest")
def distance(A: Any, B: Any, **settings: object) -> Any:
    """The distance between A[i] and B[i], for each i."""
    return _values(_compute("manifold distance", settings, A=("first", A), B=("second", B)))


@_like("manifold distance", "pairwise", "nearest")
def pairwise_distances(A: Any, B: Any = None, **settings: object) -> Any:
    """The distance from each point of A to each of B, or of A itself."""
    second = ("second", A if B is None else B)
    return _values(_compute("manifold distance", settings | {"pairwise": True}, A=("first", A), B=second))


@_like("manifold distance", "pairwise", "nearest")
def nearest(A: Any, B: Any, k: int = 1, **settings: object) -> Neighbours:
    """For each point of A, the k nearest of B, the nearest first."""
    result = _compute("manifold distance", settings, A=("first", A), B=("second", B), k=("nearest", k))
    return Neighbours(result["result"], result["indices"])


@_like("manifold mean")
def mean(X: Any, weights: Any = None, **settings: object) -> Any:
    """The weighted Karcher mean."""
    return _values(_compute("manifold mean", settings, X=("points", X), weights=("weights", weights)))


@_like("manifold tangent")
def tangent(X: Any, base: Any = None, **settings: object) -> Any:
    """Each point as a vector of features, in the tangent space at `base` or else at their mean."""
    return _values(_compute("manifold tangent", settings, X=("points", X), base=("base", base)))


@_like("manifold geodesic")
def geodesic(A: Any, B: Any, at: float = 0.5, **settings: object) -> Any:
    """The point at time `at` on the geodesic that is A at 0 and B at 1."""
    return _values(_compute("manifold geodesic", settings, A=("from", A), B=("to", B), at=("at", at)))


@_like("manifold log")
def log_map(base: Any, X: Any, **settings: object) -> Any:
    """The tangent vector that leads from `base` to X."""
    return _values(_compute("manifold log", settings, base=("base", base), X=("points", X)))


@_like("manifold exp")
def exp_map(base: Any, V: Any, **settings: object) -> Any:
    """The point that the tangent vector V leads to from `base`."""
    return _values(_compute("manifold exp", settings, base=("base", base), V=("vectors", V)))


@_like("manifold transport")
def transport(A: Any, B: Any, V: Any, **settings: object) -> Any:
    """V, tangent at A, carried in parallel along the geodesic to B."""
    return _values(_compute("manifold transport", settings, A=("from", A), B=("to", B), V=("vectors", V)))


@_like("manifold classify", "split", "groups", "folds", "test_labels")
def classify(train: Any, labels: Any, test: Any, **settings: object) -> Any:
    """The label of each test point, by the nearest class mean or the k nearest points."""
    return _values(
        _compute(
            "manifold classify",
            settings,
            train=("train", train),
            labels=("labels", labels),
            test=("test", test),
        )
    )


@_like("manifold cluster")
def cluster(X: Any, k: int, **settings: object) -> Clusters:
    """k-means with Karcher means: each point's cluster, the centres, and its distance from its own."""
    result = _compute("manifold cluster", settings, X=("points", X), k=("k", k))
    return Clusters(result["result"], result["centres"], result["distance"])
