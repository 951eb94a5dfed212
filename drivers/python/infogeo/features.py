"""From images, time series and landmarks to points for infogeo.manifold.

Images are an array (count, height, width[, channels]), a PNG or JPEG file, a folder, or a list of files.
Series, sets and curves are one array, or a list of arrays of any lengths, each with a row for each sample.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from infogeo._arrays import compute, like, values
from infogeo._commands import IN_MEMORY, Result, run
from infogeo._errors import InputError
from infogeo._types import Array, Input
from infogeo._values import is_path

__all__ = [
    "Regions",
    "Systems",
    "blur",
    "dynamics",
    "landmarks",
    "outlines",
    "pixels",
    "projection",
    "regions",
    "sets",
]


class Regions(NamedTuple):
    matrices: Array
    windows: Array
    """Top, left, height and width."""
    image: Array
    tile: Array
    labels: Array
    """None for an array that was given without them."""


class Systems(NamedTuple):
    subspaces: Array
    transition: Array
    observation: Array


def _with_commas(settings: Mapping[str, object]) -> dict[str, object]:
    return {
        name: ",".join(map(str, value))
        if name in ("crop", "size", "columns") and isinstance(value, tuple | list)
        else value
        for name, value in settings.items()
    }


def _of_images(command: str, images: Input, settings: Mapping[str, object]) -> Result:
    if isinstance(images, list | tuple) and images and all(map(is_path, images)):
        return run(command, *images, output=IN_MEMORY, **_with_commas(settings))
    return compute(command, _with_commas(settings), images=("inputs", images))


def _of_sequences(command: str, X: Input, settings: Mapping[str, object]) -> Result:
    is_divided = any(settings.get(name) is not None for name in ("sample_axis", "offsets", "groups"))
    if isinstance(X, list | tuple) and X and not is_divided:
        pieces = [np.asarray(piece) for piece in X]
        for place, piece in enumerate(pieces):
            if piece.ndim == 0 or piece.shape[1:] != pieces[0].shape[1:]:
                raise InputError(
                    f"X[{place}] has the shape {piece.shape}; each needs rows like those of X[0]"
                )
        X, settings = np.concatenate(pieces), {**settings, "offsets": np.cumsum([0, *map(len, pieces)])}
    return compute(command, _with_commas(settings), X=("samples", X))


@like("features regions")
def regions(images: Input, **settings: object) -> Regions:
    """Covariance descriptors of windows in images: points for on="spd"."""
    parts = _of_images("features regions", images, settings).arrays
    return Regions(parts["result"], parts["windows"], parts["image"], parts["tile"], parts.get("labels"))


@like("features pixels", "labels")
def pixels(images: Input, **settings: object) -> Array:
    """The images in grey, as one array."""
    return values(_of_images("features pixels", images, settings))


@like("features blur", "labels")
def blur(images: Input, **settings: object) -> Array:
    """For each image, a subspace that blur changes little: points for on="grassmann"."""
    return values(_of_images("features blur", images, settings))


@like("features dynamics", "labels")
def dynamics(X: Input, **settings: object) -> Systems:
    """A linear dynamical model of each time series. Its subspaces are points for on="grassmann"."""
    result = _of_sequences("features dynamics", X, settings)
    return Systems(result["result"], result["transition"], result["observation"])


@like("features sets", "labels")
def sets(X: Input, **settings: object) -> Array:
    """The subspace that fits each set best: points for on="grassmann"."""
    return values(_of_sequences("features sets", X, settings))


@like("features outlines", "labels")
def outlines(X: Input, **settings: object) -> Array:
    """Curves with evenly spaced points: points for on="curve" or "kendall"."""
    return values(_of_sequences("features outlines", X, settings))


@like("features landmarks")
def landmarks(X: Input, **settings: object) -> Array:
    """For each shape, a subspace that affine maps do not change: points for on="grassmann"."""
    return values(compute("features landmarks", settings, X=("landmarks", X)))


@like("features project", "projection")
def projection(X: Input, labels: Input, **settings: object) -> Array:
    """Orthonormal columns W such that, among the rows of X @ W, neighbours tend to share their class."""
    return compute("features project", settings, X=("items", X), labels=("labels", labels))["projection"]
