"""Batches of symmetric positive definite matrices, of the shape (..., n, n).

They may be NumPy arrays of any layout, paths, or tensors on a GPU, whose results stay there. A result has the
input's precision. A bad matrix raises InputError with its index, unless on_error="nan".
"""

from collections.abc import Callable, Mapping
from typing import Any

from infogeo import _core, manifold
from infogeo._arrays import compute, directly, like, on, values

__all__ = [
    "classify",
    "cluster",
    "covariance",
    "distance",
    "exp_map",
    "expm",
    "geodesic",
    "invsqrtm",
    "log_map",
    "logm",
    "mean",
    "nearest",
    "pairwise_distances",
    "powm",
    "sqrtm",
    "tangent",
    "transport",
    "transport_map",
]


def _apply(call: Callable[..., Any], command: str, A: Any, settings: Mapping[str, object]) -> Any:
    result = directly(call, settings, A)
    return values(compute(command, settings, A=("array", A))) if result is None else result


@like("spd log")
def logm(A: Any, **settings: object) -> Any:
    """The logarithm of each matrix."""
    return _apply(_core.logm, "spd log", A, settings)


@like("spd exp")
def expm(A: Any, **settings: object) -> Any:
    """The exponential of each symmetric matrix."""
    return _apply(_core.expm, "spd exp", A, settings)


@like("spd sqrt")
def sqrtm(A: Any, **settings: object) -> Any:
    """The square root of each matrix."""
    return _apply(_core.sqrtm, "spd sqrt", A, settings)


@like("spd invsqrt")
def invsqrtm(A: Any, **settings: object) -> Any:
    """The inverse square root of each matrix."""
    return _apply(_core.invsqrtm, "spd invsqrt", A, settings)


@like("spd pow", "exponent")
def powm(A: Any, exponent: float, **settings: object) -> Any:
    """Each matrix to a real power."""
    return values(compute("spd pow", settings, A=("array", A), exponent=("exponent", exponent)))


@like("spd covariance")
def covariance(signals: Any, **settings: object) -> Any:
    """The covariance matrix of each signal, from an array of the shape (..., channels, samples)."""
    return values(compute("spd covariance", settings, signals=("signals", signals)))


@like("spd transport-map")
def transport_map(A: Any, B: Any, **settings: object) -> Any:
    """The optimal-transport map between centred Gaussians: the T with T A T = B."""
    return values(compute("spd transport-map", settings, A=("from", A), B=("to", B)))


@like("manifold distance", "on", "pairwise", "nearest")
def distance(A: Any, B: Any, **settings: object) -> Any:
    """The distance between A[i] and B[i], for each i."""
    result = directly(_core.distance, settings, A, B)
    if result is None:
        return manifold.distance(A, B, **settings | {"on": "spd"})
    return result if result.ndim else result[()]


@like("manifold mean", "on", "weights")
def mean(X: Any, weights: Any = None, **settings: object) -> Any:
    """The weighted Karcher mean."""
    result = directly(_core.mean, settings, X) if weights is None else None
    return manifold.mean(X, weights, **settings | {"on": "spd"}) if result is None else result


pairwise_distances = on("spd", manifold.pairwise_distances)
nearest = on("spd", manifold.nearest)
tangent = on("spd", manifold.tangent)
geodesic = on("spd", manifold.geodesic)
log_map = on("spd", manifold.log_map)
exp_map = on("spd", manifold.exp_map)
transport = on("spd", manifold.transport)
classify = on("spd", manifold.classify)
cluster = on("spd", manifold.cluster)
