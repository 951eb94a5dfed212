"""The parts of the manifold tangent classifier that are not a Network."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from infogeo._arrays import compute, like
from infogeo._commands import Result
from infogeo._networks import Layers
from infogeo._types import Floats, Input, Labels, Seed


class ContractiveEncoder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Layers):  # type: ignore[misc]
    """A stack of contractive auto-encoders, as `infogeo net pretrain`.

    X has an example in each row, of any shape, or is a path. `hidden` is a sequence of widths. A parameter
    that is None has the command line's default.

    Attributes
    ----------
    weights_, biases_
        The encoders' and then the decoders'. The first layer takes (X - offset_) / scale_.
    trace_, report_
        The training curve, and what the command prints with --json.
    """

    _command = "net pretrain"
    _kind: ClassVar[Mapping[str, str]] = {"format": "infogeo-network", "optimizer": "contractive"}

    def __init__(
        self,
        hidden: Sequence[int] | int | str | None = None,
        *,
        likelihood: str | None = None,
        scaling: str | None = None,
        contraction: float | None = None,
        curvature: float | None = None,
        noise: float | None = None,
        batch: int | None = None,
        epochs: int | None = None,
        rate: float | None = None,
        random_state: Seed = None,
        device: str | None = None,
        threads: int | None = None,
        collective: str | None = None,
        verbose: bool = False,
    ) -> None:
        self._keep(locals())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _take_attributes(self, contents: Result) -> None:
        super()._take_attributes(contents)
        self._n_features_out = len(self.biases_[len(self.biases_) // 2 - 1])

    def fit(self, X: Input, y: object = None, **job: object) -> "ContractiveEncoder":
        """`job` may have output (a path for checkpoints), resume, steps, time_limit and the like."""
        with self._fitting():
            self._train({"features": self._examples(X, first=True)}, {"features": "X"}, job)
        return self

    def transform(self, X: Input) -> Floats:
        """Each example's code."""
        self._model_file()
        return self._apply("net predict", X, layer=len(self.biases_) // 2)

    def reconstruct(self, X: Input) -> Floats:
        """Each example, from its code."""
        return self._apply("net predict", X)


class Votes(NamedTuple):
    labels: Labels
    neighbours: NDArray[np.int64]
    distances: Floats


@like("net neighbours", "test_labels")
def tangent_neighbours(train: Input, labels: Input, test: Input, **settings: object) -> Votes:
    """Each test example's label by tangent distance, with its nearest neighbour and how near that is."""
    given = {"train": ("train", train), "labels": ("labels", labels), "test": ("test", test)}
    result = compute("net neighbours", settings, **given)
    return Votes(result["result"], result["neighbour"], result["distance"])
