"""Exponential families, on batches of their parameters.

`family` is "bernoulli" (p), "categorical" (all probabilities), "poisson" (rate), "gamma" (shape, rate),
"beta" (a, b), "dirichlet" (concentrations), "normal" (mean, standard deviation) or "multivariate-normal"
(as in infogeo.gaussian). With coordinates="natural" or "expectation", parameters and tensors are in those.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from infogeo._arrays import as_array, compute, like, values
from infogeo._commands import Result
from infogeo._types import Array, Input
from infogeo.manifold import Neighbours

__all__ = [
    "Fit",
    "connection",
    "convert",
    "cramer_rao",
    "divergence",
    "fisher",
    "fit",
    "geodesic",
    "log_jeffreys",
    "natural_gradient",
    "nearest",
    "potentials",
]

Kind = str | Callable[[float], float]


class Fit(NamedTuple):
    """The estimate, its Cramer-Rao covariance, and the samples' mean log-likelihood."""

    parameters: Array
    covariance: Array
    log_likelihood: float


def _compute(
    command: str, family: str, settings: Mapping[str, object], **arrays: tuple[str, object]
) -> Result:
    arguments = {name: (setting, as_array(value)) for name, (setting, value) in arrays.items()}
    settings = {**settings, "family": family}
    if not callable(f := settings.get("kind")):
        return compute(f"family {command}", settings, **arguments)
    return compute(f"family {command}", settings | {"kind": "f"}, lambda z: f(float(z[0])), **arguments)


@like("family fit")
def fit(family: str, samples: Input, **settings: object) -> Fit:
    """The most likely member."""
    result = _compute("fit", family, settings, samples=("samples", samples))
    parameters = result["result"].reshape(())[()] if family in ("bernoulli", "poisson") else result["result"]
    return Fit(parameters, result["covariance"], result["log_likelihood"])


@like("family convert")
def convert(family: str, parameters: Input, to: str = "natural", **settings: object) -> Array:
    """The parameters in the coordinates `to`."""
    return values(_compute("convert", family, settings | {"to": to}, parameters=("parameters", parameters)))


@like("family convert", "to")
def potentials(family: str, parameters: Input, **settings: object) -> tuple[Array, Array]:
    """The cumulant function psi, and its Legendre transform theta . eta - psi."""
    result = _compute("convert", family, settings | {"to": "source"}, parameters=("parameters", parameters))
    return values(result, "cumulant"), values(result, "dual_potential")


@like("family fisher")
def fisher(family: str, parameters: Input, **settings: object) -> Array:
    """The Fisher matrix."""
    return values(_compute("fisher", family, settings, parameters=("parameters", parameters)))


@like("family connection")
def connection(family: str, parameters: Input, alpha: float = 0.0, **settings: object) -> Array:
    """The symbols Gamma[i, j, k] of the alpha-connection, with k lowered. Its dual has -alpha."""
    return values(
        _compute("connection", family, settings | {"alpha": alpha}, parameters=("parameters", parameters))
    )


@like("family jeffreys")
def log_jeffreys(family: str, parameters: Input, **settings: object) -> Array:
    """The logarithm of Jeffreys' prior, which is normalised only for bernoulli and categorical."""
    return values(_compute("jeffreys", family, settings, parameters=("parameters", parameters)))


@like("family bound")
def cramer_rao(family: str, parameters: Input, samples: int = 1, **settings: object) -> Array:
    """The least covariance of an unbiased estimator from that many samples."""
    return values(
        _compute("bound", family, settings | {"samples": samples}, parameters=("parameters", parameters))
    )


@like("family gradient")
def natural_gradient(family: str, parameters: Input, partials: Input, **settings: object) -> Array:
    """The Fisher matrix's inverse on a function's partial derivatives."""
    return values(
        _compute(
            "gradient",
            family,
            settings,
            parameters=("parameters", parameters),
            partials=("partials", partials),
        )
    )


@like("family geodesic")
def geodesic(family: str, A: Input, B: Input, at: float = 0.5, **settings: object) -> Array:
    """The point at time `at` from A to B."""
    return values(_compute("geodesic", family, settings | {"at": at}, A=("from", A), B=("to", B)))


@like("family divergence", "command", "nearest")
def divergence(family: str, A: Input, B: Input, kind: Kind = "kl", **settings: object) -> Array:
    """From A[i] to B[i], or with pairwise=True to each of B. `kind` may be the f of an f-divergence."""
    return values(_compute("divergence", family, settings | {"kind": kind}, A=("first", A), B=("second", B)))


@like("family divergence", "command", "pairwise", "nearest")
def nearest(family: str, A: Input, B: Input, k: int = 1, kind: Kind = "kl", **settings: object) -> Neighbours:
    """For each member of A, the k of B with the least divergence from it."""
    result = _compute(
        "divergence", family, settings | {"kind": kind, "nearest": k}, A=("first", A), B=("second", B)
    )
    return Neighbours(result["result"], result["indices"])
