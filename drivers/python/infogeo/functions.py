"""Functions of time, a row for each, sampled at the same evenly spaced times."""

from typing import NamedTuple

from infogeo._arrays import compute, like
from infogeo._types import Array, Input

__all__ = [
    "Alignment",
    "align",
]


class Alignment(NamedTuple):
    functions: Array
    warps: Array
    """On [0, 1]. An aligned function is the given one at its warp."""
    template: Array
    distances: Array
    """To the template, in amplitude."""
    phases: Array
    """From each warp to the identity."""


@like("functions align")
def align(F: Input, **settings: object) -> Alignment:
    """Warps each function in time to their elastic mean, or to a `template`."""
    result = compute("functions align", settings, F=("functions", F))
    return Alignment(*(result[part] for part in ("result", "warps", "template", "distance", "phase")))
