"""Geometry on the manifold `on`. infogeo.spd, gaussian and simplex have the same functions for theirs.

Points come in batches, whose axes are first. They may be NumPy arrays of any layout, paths, or tensors on a
GPU, whose results stay there. A lone point serves every row of the other arguments.
"""

from typing import TYPE_CHECKING, NamedTuple, TypeVar, overload

from infogeo._arrays import compute, like, values
from infogeo._commands import IN_MEMORY, Call
from infogeo._keywords import (
    ClassifySettings,
    ClusterSettings,
    DistanceSettings,
    ManifoldSettings,
    MeanSettings,
    TangentSettings,
)
from infogeo._types import Array, Input, Path
from infogeo._values import File

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = [
    "Clusters",
    "Components",
    "Neighbours",
    "Votes",
    "classify",
    "cluster",
    "distance",
    "exp_map",
    "geodesic",
    "index",
    "log_map",
    "mean",
    "nearest",
    "pairwise_distances",
    "pga",
    "recall",
    "regress",
    "search",
    "tangent",
    "transport",
    "vote",
]

_SomePath = TypeVar("_SomePath", bound=Path)


class Neighbours(NamedTuple):
    distances: Array
    indices: Array


class Clusters(NamedTuple):
    labels: Array
    centres: Array
    distances: Array


class Components(NamedTuple):
    scores: Array
    mean: Array
    directions: Array
    variances: Array
    shares: Array


class Votes(NamedTuple):
    groups: Array
    labels: Array
    shares: Array


@like("manifold distance", "pairwise", "nearest")
def distance(A: Input, B: Input, **settings: "Unpack[DistanceSettings]") -> Array:
    """The distance between A[i] and B[i], for each i."""
    return values(compute("manifold distance", settings, A=("first", A), B=("second", B)))


@like("manifold distance", "pairwise", "nearest")
def pairwise_distances(A: Input, B: Input | None = None, **settings: "Unpack[DistanceSettings]") -> Array:
    """The distance from each point of A to each of B, or of A itself."""
    second = ("second", A if B is None else B)
    return values(compute("manifold distance", {**settings, "pairwise": True}, A=("first", A), B=second))


@like("manifold distance", "pairwise", "nearest")
def nearest(A: Input, B: Input, k: int = 1, **settings: "Unpack[DistanceSettings]") -> Neighbours:
    """For each point of A, the k nearest of B, the nearest first."""
    result = compute("manifold distance", settings, A=("first", A), B=("second", B), k=("nearest", k))
    return Neighbours(result["result"], result["indices"])


@like("manifold mean")
def mean(X: Input, weights: Input | None = None, **settings: "Unpack[MeanSettings]") -> Array:
    """The weighted Karcher mean."""
    return values(compute("manifold mean", settings, X=("points", X), weights=("weights", weights)))


@like("manifold tangent")
def tangent(X: Input, base: Input | None = None, **settings: "Unpack[TangentSettings]") -> Array:
    """Each point as a vector of features, in the tangent space at `base` or else at their mean."""
    return values(compute("manifold tangent", settings, X=("points", X), base=("base", base)))


@like("manifold geodesic")
def geodesic(A: Input, B: Input, at: float = 0.5, **settings: "Unpack[ManifoldSettings]") -> Array:
    """The point at time `at` on the geodesic that is A at 0 and B at 1."""
    return values(compute("manifold geodesic", settings, A=("from", A), B=("to", B), at=("at", at)))


@like("manifold log")
def log_map(base: Input, X: Input, **settings: "Unpack[ManifoldSettings]") -> Array:
    """The tangent vector that leads from `base` to X."""
    return values(compute("manifold log", settings, base=("base", base), X=("points", X)))


@like("manifold exp")
def exp_map(base: Input, V: Input, **settings: "Unpack[ManifoldSettings]") -> Array:
    """The point that the tangent vector V leads to from `base`."""
    return values(compute("manifold exp", settings, base=("base", base), V=("vectors", V)))


@like("manifold transport")
def transport(A: Input, B: Input, V: Input, **settings: "Unpack[ManifoldSettings]") -> Array:
    """V, tangent at A, carried in parallel along the geodesic to B."""
    return values(compute("manifold transport", settings, A=("from", A), B=("to", B), V=("vectors", V)))


@like("manifold classify", "split", "groups", "folds", "test_labels")
def classify(train: Input, labels: Input, test: Input, **settings: "Unpack[ClassifySettings]") -> Array:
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
def cluster(X: Input, k: int, **settings: "Unpack[ClusterSettings]") -> Clusters:
    """k-means with Karcher means: each point's cluster, the centres, and its distance from its own."""
    result = compute("manifold cluster", settings, X=("points", X), k=("k", k))
    return Clusters(result["result"], result["centres"], result["distance"])


@like("manifold pga")
def pga(X: Input, test: Input | None = None, **settings: object) -> Components:
    """Principal geodesic analysis of X, with the scores of `test` if that is given."""
    parts = compute("manifold pga", settings, X=("points", X), test=("test", test)).arrays
    return Components(*(parts[name] for name in ("result", "mean", "directions", "variances", "shares")))


@like("manifold regress", "test_values")
def regress(train: Input, y: Input, test: Input | None = None, **settings: object) -> Array:
    """Ridge regression in the tangent space at the mean: y at each test point.

    Without test points, each training point's y is predicted from the others'.
    """
    return values(
        compute("manifold regress", settings, train=("train", train), y=("values", y), test=("test", test))
    )


@overload
def index(X: Input, path: None = None, *, overwrite: bool = False, **settings: object) -> File: ...
@overload
def index(X: Input, path: _SomePath, *, overwrite: bool = False, **settings: object) -> _SomePath: ...
@like("manifold index")
def index(X: Input, path: Path | None = None, *, overwrite: bool = False, **settings: object) -> File | Path:
    """An index of X for `search`, saved at `path` or else kept in memory."""
    output = IN_MEMORY if path is None else path
    given = settings | {"points": X, "output": output, "overwrite": overwrite}
    files = Call("manifold index", given, {"points": "X", "output": "path"}).run().files
    return files["output"] if path is None else path


@like("manifold search", "k", "recall", "labels", "test_labels")
def search(index: File | Path, queries: Input, k: int = 1, **settings: object) -> Neighbours:
    """For each query, the k nearest that the index finds, with their true distances."""
    result = compute(
        "manifold search", settings, index=("index", index), queries=("queries", queries), k=("k", k)
    )
    return Neighbours(result["result"], result["indices"])


@like("manifold search", "k", "recall", "labels", "test_labels")
def recall(index: File | Path, queries: Input, k: int = 1, sample: int = 200, **settings: object) -> float:
    """The share of the true neighbours that `search` finds, for a sample of the queries."""
    result = compute(
        "manifold search",
        settings,
        index=("index", index),
        queries=("queries", queries),
        k=("k", k),
        sample=("recall", sample),
    )
    return float(result.report.get("recall", "nan"))


@like("manifold vote", "test_labels")
def vote(labels: Input, groups: Input, **settings: object) -> Votes:
    """Each group's commonest label, and its share of the group."""
    result = compute("manifold vote", settings, labels=("labels", labels), groups=("groups", groups))
    return Votes(result["group"], result["result"], result["share"])
