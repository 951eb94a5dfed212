"""Documents as points of the simplex, under Lebanon's learned metric.

A corpus is a matrix of counts with a document in each row, or the path of a corpus file.
"""

from infogeo._arrays import compute, like, values
from infogeo._types import Array, Counts, Input
from infogeo.manifold import Neighbours

__all__ = [
    "classify",
    "diffusion_kernel",
    "fit",
    "nearest",
    "pairwise_distances",
]


@like("metric fit")
def fit(X: Counts, **settings: object) -> Array:
    """Each term's lambda, to be given to the other functions as `weights`."""
    return values(compute("metric fit", settings, X=("corpus", X)))


@like("metric distance", "nearest", "diffusion", "prefactor")
def pairwise_distances(A: Counts, B: Counts | None = None, **settings: object) -> Array:
    """The distance from each document of A to each of B, or of A itself."""
    return values(compute("metric distance", settings, A=("first", A), B=("second", A if B is None else B)))


@like("metric distance", "nearest", "diffusion", "metric")
def diffusion_kernel(A: Counts, B: Counts | None = None, time: float = 1.0, **settings: object) -> Array:
    """exp(-distance^2 / (4 time)), which is not always positive definite."""
    second = ("second", A if B is None else B)
    return values(compute("metric distance", settings, A=("first", A), B=second, time=("diffusion", time)))


@like("metric distance", "nearest", "diffusion", "prefactor")
def nearest(A: Counts, B: Counts, k: int = 1, **settings: object) -> Neighbours:
    """For each document of A, the k nearest of B, the nearest first."""
    result = compute("metric distance", settings, A=("first", A), B=("second", B), k=("nearest", k))
    return Neighbours(result["result"], result["indices"])


@like("metric classify", "labels", "test_labels")
def classify(train: Counts, labels: Input, test: Counts, **settings: object) -> Array:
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
