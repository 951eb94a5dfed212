"""Multilayer networks as a scikit-learn estimator."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import ClassifierTags, RegressorTags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from infogeo._commands import IN_MEMORY, Result
from infogeo._errors import InputError
from infogeo._estimator import Estimator
from infogeo._fisher import Matrices, matrices_from
from infogeo._keywords import NetworkFisherSettings
from infogeo._types import Floats, Input, Labels, Seed
from infogeo._values import File, is_path

if TYPE_CHECKING:
    from typing_extensions import Unpack


def _gives_probabilities(network: "Network") -> bool:
    return network._has_classes or (network.likelihood == "bernoulli" and not network.autoencoder)


class Layers(Estimator):
    """What the estimators that hold a network share."""

    _names_dataset = "feature_names"
    _flags: ClassVar[Mapping[str, str]] = {}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags

    def _settings(self) -> dict[str, object]:
        settings = super()._settings()
        if np.ndim(self.hidden) == 1:
            settings["hidden"] = ",".join(map(str, self.hidden)) or "none"
        return settings

    def _take_attributes(self, contents: Result) -> None:
        layers = range(contents.report["layers"])
        self.weights_ = [contents[f"layers/{layer}/weights"] for layer in layers]
        self.biases_ = [contents[f"layers/{layer}/biases"] for layer in layers]
        self.offset_, self.scale_ = contents["input/offset"], contents["input/scale"]
        self.n_features_in_ = len(self.scale_)
        if "classes" in contents.arrays:
            self.classes_ = contents["classes"]

    def _examples(self, X: Any, *, first: bool = False) -> object:
        if is_path(X):
            return X
        shape: Sequence[int] = getattr(X, "shape", ())
        rows = np.reshape(X, (shape[0], -1)) if len(shape) > 2 else X
        rows = self._validated(rows, first)
        return np.reshape(rows, shape) if len(shape) > 2 else self._table(rows)

    def _apply(self, command: str, X: Any, part: str = "result", **settings: object) -> NDArray[Any]:
        given = {"network": self._model_file(), "features": self._examples(X), "output": IN_MEMORY}
        values: NDArray[Any] = self._call(command, given | settings, {"features": "X"}).run()[part]
        return values

    def tangents(self, X: Input, count: int | None = None, **settings: object) -> Floats:
        """The directions at each example to which the codes are most sensitive, as `infogeo net atlas`."""
        return self._apply("net atlas", X, "result", count=count, **settings)


class Network(Layers):
    """A multilayer network trained by the natural gradient, as `infogeo net train`.

    It is a classifier, or with likelihood="gaussian" a regressor. X has an example in each row, of any shape;
    X and y may be paths. `hidden` is a sequence of widths. A parameter that is None has the command line's
    default.

    Attributes
    ----------
    classes_
        Of a classifier.
    weights_, biases_
        For each layer, (outputs, inputs) and (outputs,). The first takes (X - offset_) / scale_.
    trace_, report_
        The training curve, and what the command prints with --json.
    """

    _command = "net train"
    _kind: ClassVar[Mapping[str, str]] = {"format": "infogeo-network"}

    def __init__(
        self,
        hidden: Sequence[int] | int | str | None = None,
        *,
        activation: str | None = None,
        likelihood: str | None = None,
        autoencoder: bool = False,
        scaling: str | None = None,
        optimizer: str | None = None,
        batch: int | None = None,
        epochs: int | None = None,
        rate: float | None = None,
        schedule: str | None = None,
        weight_decay: float | None = None,
        momentum: float | None = None,
        damping: float | None = None,
        trust: float | None = None,
        refresh: int | None = None,
        iterations: int | None = None,
        batch_norm: bool = False,
        learn_metric: str | None = None,
        buckets: int | None = None,
        accelerate: str | None = None,
        tangent_weight: float | None = None,
        tangent_step: float | None = None,
        pairs: str | None = None,
        validation: float | None = None,
        patience: int | None = None,
        random_state: Seed = None,
        device: str | None = None,
        threads: int | None = None,
        collective: str | None = None,
        verbose: bool = False,
    ) -> None:
        self._keep(locals())

    @property
    def _has_classes(self) -> bool:
        return self.likelihood in (None, "softmax") and not self.autoencoder

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = not self.autoencoder
        tags.target_tags.multi_output = not self._has_classes
        if self._has_classes:
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        elif self.likelihood == "gaussian" and not self.autoencoder:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        return tags

    def _adopt(self, model: File) -> None:
        super()._adopt(model)
        if self._has_classes:  # the file spells them all as text, but predicts them as they were given
            settings = {"network": model, "features": self.offset_[None], "output": IN_MEMORY}
            self.classes_ = self.classes_.astype(
                self._call("net predict", settings, {}).run()["result"].dtype
            )

    def fit(self, X: Input, y: Input | None = None, **job: object) -> "Network":
        """`job` may have tangents, start_from (a path or a fitted estimator), output (a path for
        checkpoints), resume, steps, time_limit, test_images, test_labels and the like.
        """
        if isinstance(start := job.get("start_from"), Layers):
            job["start_from"] = start._model_file()
        with self._fitting():
            self._fit(X, y, job)
        return self

    def _fit(self, X: Any, y: Any, job: Mapping[str, Any]) -> None:
        examples, classes = self._examples(X, first=True), None
        if y is None and not self.autoencoder:
            raise ValueError("Network requires y to be passed, but the target y is None")
        if self._has_classes and not is_path(y):
            y = column_or_1d(y, warn=True)
            check_classification_targets(y)
            classes = np.unique(y)
            if len(classes) == 1:
                raise InputError("y has only one class, and a classifier needs two or more")
        self._train(
            {"images": examples, "labels": None if self.autoencoder else y},
            {"images": "X", "labels": "y"},
            job,
        )
        if classes is not None:
            self.classes_ = classes  # in y's own type

    def predict(self, X: Input) -> Labels | Floats:
        """Each example's class, its targets, or its reconstruction."""
        if not self._has_classes:
            return self._apply("net predict", X)
        places = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[places])

    @available_if(_gives_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Input) -> Floats:
        """The probability of each of `classes_`, or of each Bernoulli output being 1."""
        return self._apply("net predict", X, "probabilities")

    def score(self, X: Input, y: Input | None = None, sample_weight: Input | None = None) -> float:
        """A classifier's accuracy, or else R squared."""
        predicted = self.predict(X)
        if self.autoencoder:
            y, predicted = (np.asarray(values).reshape(len(predicted), -1) for values in (X, predicted))
        metric = accuracy_score if _gives_probabilities(self) else r2_score
        return float(metric(y, predicted, sample_weight=sample_weight))

    def fisher(
        self, X: Input, y: Input | None = None, **settings: "Unpack[NetworkFisherSettings]"
    ) -> Matrices:
        """The network's Fisher matrix on X, laid out as by infogeo.fisher.

        `settings` are those, and `kind`: "true", "sampled", or "empirical", which takes y.
        """
        check_is_fitted(self)
        inputs = {"network": self._model, "features": self._examples(X), "labels": y}
        return matrices_from(
            self._call("net fisher", {**inputs, **settings}, {"features": "X", "labels": "y"})
        )
