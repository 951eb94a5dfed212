"""Functions of time, a row for each, sampled at the same evenly spaced times."""

from typing import Any, NamedTuple

from infogeo._arrays import compute, like

__all__ = [
    "Alignment",
    "align",
]


class Alignment(NamedTuple):
    functions: Any
    warps: Any
    """On [0, 1]. An aligned function is the given one at its warp."""
    template: Any
    distances: Any
    """To the template, in amplitude."""
    phases: Any
    """From each warp to the identity."""


@like("functions align")
def align(F: Any, **settings: object) -> Alignment:
    """Warps each function in time to their elastic mean, or to a `template`."""
    result = compute("functions align", settings, F=("functions", F))
    return Alignment(*(result[part] for part in ("result", "warps", "template", "distance", "phase")))
