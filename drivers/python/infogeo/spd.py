"""Batches of symmetric positive definite matrices, of the shape (..., n, n).

They may be NumPy arrays of any layout, paths, or tensors on a GPU, whose results stay there. A result has the
input's precision. A bad matrix raises InputError with its index, unless on_error="nan".
"""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from infogeo import manifold
from infogeo.manifold import _compute, _like, _values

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

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


@_like("spd log")
def logm(A: Any, **settings: object) -> Any:
    """The logarithm of each matrix."""
    return _values(_compute("spd log", settings, A=("array", A)))


@_like("spd exp")
def expm(A: Any, **settings: object) -> Any:
    """The exponential of each symmetric matrix."""
    return _values(_compute("spd exp", settings, A=("array", A)))


@_like("spd sqrt")
def sqrtm(A: Any, **settings: object) -> Any:
    """The square root of each matrix."""
    return _values(_compute("spd sqrt", settings, A=("array", A)))


@_like("spd invsqrt")
def invsqrtm(A: Any, **settings: object) -> Any:
    """The inverse square root of each matrix."""
    return _values(_compute("spd invsqrt", settings, A=("array", A)))


@_like("spd pow", "exponent")
def powm(A: Any, exponent: float, **settings: object) -> Any:
    """Each matrix to a real power."""
    return _values(_compute("spd pow", settings, A=("array", A), exponent=("exponent", exponent)))


@_like("spd covariance")
def covariance(signals: Any, **settings: object) -> Any:
    """The covariance matrix of each signal, from an array of the shape (..., channels, samples)."""
    return _values(_compute("spd covariance", settings, signals=("signals", signals)))


@_like("spd transport-map")
def transport_map(A: Any, B: Any, **settings: object) -> Any:
    """The optimal-transport map between centred Gaussians: the T with T A T = B."""
    return _values(_compute("spd transport-map", settings, A=("from", A), B=("to", B)))


def _on_spd(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    @functools.wraps(function)
    def on_spd(*arguments: _Arguments.args, **settings: _Arguments.kwargs) -> _Result:
        settings["on"] = "spd"
        return function(*arguments, **settings)

    on_spd.__module__ = __name__
    return on_spd


distance = _on_spd(manifold.distance)
pairwise_distances = _on_spd(manifold.pairwise_distances)
nearest = _on_spd(manifold.nearest)
mean = _on_spd(manifold.mean)
tangent = _on_spd(manifold.tangent)
geodesic = _on_spd(manifold.geodesic)
log_map = _on_spd(manifold.log_map)
exp_map = _on_spd(manifold.exp_map)
transport = _on_spd(manifold.transport)
classify = _on_spd(manifold.classify)
cluster = _on_spd(manifold.cluster)
