"""Domain adaptation along the geodesic between two domains' principal subspaces.

Arrays have a row of features for each item.
"""

from typing import NamedTuple

from infogeo._arrays import compute, like, values
from infogeo._types import Array, Input

__all__ = [
    "Adapted",
    "classify",
    "transform",
]


class Adapted(NamedTuple):
    source: Array
    target: Array
    map: Array
    """Scaled rows times this are the new features; map @ map.T is the kernel's matrix."""


@like("adapt classify", "test_labels")
def classify(source: Input, labels: Input, target: Input, **settings: object) -> Array:
    """The label of each target item, by its nearest labelled items."""
    return values(
        compute(
            "adapt classify",
            settings,
            source=("source", source),
            labels=("labels", labels),
            target=("target", target),
        )
    )


@like("adapt transform")
def transform(source: Input, target: Input, **settings: object) -> Adapted:
    """Features of both domains, for any classifier."""
    parts = compute("adapt transform", settings, source=("source", source), target=("target", target)).arrays
    return Adapted(parts["source"], parts["result"], parts.get("map"))
