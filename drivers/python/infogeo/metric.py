"""Documents as points of the simplex, under Lebanon's learned metric.

A corpus is a matrix of counts with a document in each row, or the path of a corpus file.
"""

from typing import Any

from infogeo._arrays import compute, like, values
from infogeo.manifold import Neighbours

__all__ = [
    "classify",
    "diffusion_kernel",
    "fit",
    "nearest",
    "pairwise_distances",
]


@like("metric fit")
def fit(X: Any, **settings: object) -> Any:
    """Each term's lambda, to be given to the other functions as `weights`."""
    return values(compute("metric fit", settings, X=("corpus", X)))


@like("metric distance", "nearest", "diffusion", "prefactor")
def pairwise_distances(A: Any, B: Any = None, **settings: object) -> Any:
    """The distance from each document of A to each of B, or of A itself."""
    return values(compute("metric distance", settings, A=("first", A), B=("second", A if B is None else B)))


@like("metric distance", "nearest", "diffusion", "metric")
def diffusion_kernel(A: Any, B: Any = None, time: float = 1.0, **settings: object) -> Any:
    """exp(-distance^2 / (4 time)), which is not always positive definite."""
    second = ("second", A if B is None else B)
    return values(compute("metric distance", settings, A=("first", A), B=second, time=("diffusion", time)))


@like("metric distance", "nearest", "diffusion", "prefactor")
def nearest(A: Any, B: Any, k: int = 1, **settings: object) -> Neighbours:
    """For each document of A, the k nearest of B, the nearest first."""
    result = compute("metric distance", settings, A=("first", A), B=("second", B), k=("nearest", k))
    return Neighbours(result["result"], result["indices"])


@like("metric classify", "labels", "test_labels")
def classify(train: Any, labels: Any, test: Any, **settings: object) -> Any:
    """The label of each test document, by the k nearest of `train`."""
    return values(
        compute(
            "metric classify",
            settings,
            train=("train", train),
            labels=("labels", labels),
            test=("test", test),
        )
    )
