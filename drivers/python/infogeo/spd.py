"""Batches of symmetric positive definite matrices, of the shape (..., n, n).

They may be NumPy arrays of any layout, paths, or tensors on a GPU, whose results stay there. A result has the
input's precision. A bad matrix raises InputError with its index, unless on_error="nan".
"""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from infogeo import _core, manifold
from infogeo._arrays import compute, like, on, values
from infogeo._direct import Shape, directly
from infogeo._keywords import (
    ArraySettings,
    CovarianceSettings,
    DistanceSettings,
    MatrixSettings,
    MeanSettings,
)
from infogeo._types import Array, Input

if TYPE_CHECKING:
    from typing_extensions import Unpack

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

# On a GPU a larger mean takes over a second, so it goes through the command, which listens for Ctrl-C.
_MOST_VALUES_OF_A_MEAN = 1 << 22

_distance = on("spd", manifold.distance)
_mean = on("spd", manifold.mean)


def _apply(
    call: Callable[..., bool],
    command: str,
    A: Input,
    settings: Mapping[str, object],
    **more: tuple[str, object],
) -> Array:
    result = directly(call, tuple, settings, A)
    return values(compute(command, settings, None, A=("array", A), **more)) if result is None else result


def _shape_of_distances(a: Shape, b: Shape) -> Shape | None:
    """Of equal batches, or of a batch and a lone matrix."""
    return max(a, b, key=len)[:-2] if a == b or 2 in (len(a), len(b)) else None


def _shape_of_mean(points: Shape, *_weights: Shape) -> Shape | None:
    return points[-2:] if math.prod(points) <= _MOST_VALUES_OF_A_MEAN else None


def _mean_directly(X: Input, weights: Input | None, settings: Mapping[str, object]) -> Array | None:
    if weights is None:
        return directly(_core.mean, _shape_of_mean, settings, X)
    if type(weights) not in (np.ndarray, list, tuple):  # perhaps a tensor beside X
        return directly(_core.weighted_mean, _shape_of_mean, settings, X, weights)
    if (given := np.asarray(weights)).dtype.kind not in "biuf":
        return None
    on_host = given.astype(np.float64)
    return directly(lambda a, *rest: _core.weighted_mean(a, on_host, *rest), _shape_of_mean, settings, X)


@like("spd log")
def logm(A: Input, **settings: "Unpack[MatrixSettings]") -> Array:
    """The logarithm of each matrix."""
    return _apply(_core.logm, "spd log", A, settings)


@like("spd exp")
def expm(A: Input, **settings: "Unpack[ArraySettings]") -> Array:
    """The exponential of each symmetric matrix."""
    return _apply(_core.expm, "spd exp", A, settings)


@like("spd sqrt")
def sqrtm(A: Input, **settings: "Unpack[MatrixSettings]") -> Array:
    """The square root of each matrix."""
    return _apply(_core.sqrtm, "spd sqrt", A, settings)


@like("spd invsqrt")
def invsqrtm(A: Input, **settings: "Unpack[MatrixSettings]") -> Array:
    """The inverse square root of each matrix."""
    return _apply(_core.invsqrtm, "spd invsqrt", A, settings)


@like("spd pow", "exponent")
def powm(A: Input, exponent: float, **settings: "Unpack[MatrixSettings]") -> Array:
    """Each matrix to a real power."""
    if isinstance(exponent, int | float) and abs(exponent) <= 1e6 and not isinstance(exponent, bool):
        return _apply(partial(_core.powm, exponent), "spd pow", A, settings, exponent=("exponent", exponent))
    return values(compute("spd pow", settings, A=("array", A), exponent=("exponent", exponent)))


@like("spd covariance")
def covariance(signals: Input, **settings: "Unpack[CovarianceSettings]") -> Array:
    """The covariance matrix of each signal, from an array of the shape (..., channels, samples)."""
    return values(compute("spd covariance", settings, signals=("signals", signals)))


@like("spd transport-map")
def transport_map(A: Input, B: Input, **settings: "Unpack[MatrixSettings]") -> Array:
    """The optimal-transport map between centred Gaussians: the T with T A T = B."""
    return values(compute("spd transport-map", settings, A=("from", A), B=("to", B)))


@like("manifold distance", "on", "pairwise", "nearest")
def distance(A: Input, B: Input, **settings: "Unpack[DistanceSettings]") -> Array:
    """The distance between A[i] and B[i], for each i."""
    result = directly(_core.distance, _shape_of_distances, settings, A, B)
    if result is None:
        return _distance(A, B, **settings)
    return result[()] if result.ndim == 0 else result


@like("manifold mean", "on", "weights")
def mean(X: Input, weights: Input | None = None, **settings: "Unpack[MeanSettings]") -> Array:
    """The weighted Karcher mean."""
    result = _mean_directly(X, weights, settings)
    return _mean(X, weights, **settings) if result is None else result


pairwise_distances = on("spd", manifold.pairwise_distances)
nearest = on("spd", manifold.nearest)
tangent = on("spd", manifold.tangent)
geodesic = on("spd", manifold.geodesic)
log_map = on("spd", manifold.log_map)
exp_map = on("spd", manifold.exp_map)
transport = on("spd", manifold.transport)
classify = on("spd", manifold.classify)
cluster = on("spd", manifold.cluster)
