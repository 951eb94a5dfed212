"""Gaussians, by default under the Fisher metric.

A point or a tangent vector has the shape (..., d, d + 1): the covariance, then the mean as the last column.
`chart`, `chart_transport` and `score` are for centred Gaussians, and take (..., d, d) matrices.
"""

from infogeo import manifold
from infogeo._arrays import compute, like, on, values
from infogeo._types import Array, Input

__all__ = [
    "chart",
    "chart_transport",
    "classify",
    "cluster",
    "covariant_derivative",
    "distance",
    "exp_map",
    "geodesic",
    "gradient",
    "inner",
    "log_map",
    "mean",
    "nearest",
    "pack",
    "pairwise_distances",
    "score",
    "tangent",
    "transport",
    "unpack",
]


@like("gaussian pack")
def pack(covariances: Input, means: Input | None = None, **settings: object) -> Array:
    """Points from covariances (..., d, d) and means (..., d)."""
    return values(
        compute("gaussian pack", settings, covariances=("covariances", covariances), means=("means", means))
    )


def unpack(points: Array) -> tuple[Array, Array]:
    """Views of the covariances and the means."""
    return points[..., :-1], points[..., -1]


@like("gaussian inner")
def inner(P: Input, U: Input, V: Input, **settings: object) -> Array:
    """The Fisher metric at P, on the tangent vectors U and V."""
    return values(compute("gaussian inner", settings, P=("points", P), U=("first", U), V=("second", V)))


@like("gaussian gradient")
def gradient(P: Input, partials: Input, **settings: object) -> Array:
    """The Riemannian gradient, from a function's derivative in each entry of P."""
    return values(compute("gaussian gradient", settings, P=("points", P), partials=("partials", partials)))


@like("gaussian derivative")
def covariant_derivative(P: Input, velocity: Input, V: Input, rate: Input, **settings: object) -> Array:
    """Levi-Civita's derivative of the field V along a curve through P, from V's own rate of change."""
    return values(
        compute(
            "gaussian derivative",
            settings,
            P=("points", P),
            velocity=("velocities", velocity),
            V=("vectors", V),
            rate=("rates", rate),
        )
    )


@like("gaussian chart")
def chart(base: Input, X: Input, **settings: object) -> Array:
    """The base's concentration less that of X; with inverse=True, the point of the vector X."""
    return values(compute("gaussian chart", settings, base=("base", base), X=("points", X)))


@like("gaussian transport")
def chart_transport(A: Input, B: Input, V: Input, **settings: object) -> Array:
    """The chart's vector V at A, carried to B by the exponential or the mixture connection."""
    return values(compute("gaussian transport", settings, A=("from", A), B=("to", B), V=("vectors", V)))


@like("gaussian score")
def score(base: Input, V: Input, x: Input, **settings: object) -> Array:
    """The chart's vector V as a random variable: tr(V (x x' - base)) / 2."""
    return values(
        compute("gaussian score", settings, base=("base", base), V=("vectors", V), x=("samples", x))
    )


distance = on("gaussian", manifold.distance)
pairwise_distances = on("gaussian", manifold.pairwise_distances)
nearest = on("gaussian", manifold.nearest)
mean = on("gaussian", manifold.mean)
tangent = on("gaussian", manifold.tangent)
geodesic = on("gaussian", manifold.geodesic)
log_map = on("gaussian", manifold.log_map)
exp_map = on("gaussian", manifold.exp_map)
transport = on("gaussian", manifold.transport)
classify = on("gaussian", manifold.classify)
cluster = on("gaussian", manifold.cluster)
