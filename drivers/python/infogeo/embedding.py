"""Scores of points and of their embeddings, from each point's distribution over its neighbours.

Arrays have a point in each row.
"""

from infogeo._arrays import compute, like, values
from infogeo._commands import IN_MEMORY, run
from infogeo._types import Array, Input

__all__ = [
    "gap",
    "information",
    "log_volume",
    "metric_tensors",
]


@like("embedding volume", "tensors")
def log_volume(X: Input, **settings: object) -> Array:
    """Each point's log information volume: low for outliers, high for landmarks."""
    return values(compute("embedding volume", settings, X=("points", X)))


@like("embedding volume", "tensors", "dimension")
def metric_tensors(X: Input, **settings: object) -> Array:
    """The matrix that measures how a move of each point changes the neighbourhoods."""
    return compute("embedding volume", settings | {"tensors": True}, X=("points", X))["metric"]


@like("embedding information")
def information(X: Input, **settings: object) -> Array:
    """Each point's locally accumulated information. Their mean is the data set's."""
    return values(compute("embedding information", settings, X=("points", X)))


@like("embedding gap")
def gap(X: Input, *embeddings: Input, **settings: object) -> Array:
    """How far an embedding is from keeping the neighbourhoods of X. Several give an array."""
    gaps = run("embedding gap", X, *embeddings, output=IN_MEMORY, **settings)["result"]
    return gaps[0] if len(embeddings) == 1 else gaps
