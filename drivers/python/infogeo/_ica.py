"""Independent component analysis as a scikit-learn estimator."""

from collections.abc import Mapping
from typing import ClassVar

from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from infogeo._commands import IN_MEMORY, Result
from infogeo._estimator import Estimator
from infogeo._types import Floats, Input, Seed
from infogeo._values import is_path


class ICA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):  # type: ignore[misc]
    """Independent components by the natural gradient, as `infogeo ica train`.

    X is an array of (samples, channels), or a path. A parameter that is None has the command line's default.

    Attributes
    ----------
    components_, mixing_, mean_
        The sources are (X - mean_) @ components_.T, with variance 1 and the strongest first.
    trace_, report_
        The training curve, and what the command prints with --json.
    """

    _command = "ica train"
    _kind: ClassVar[Mapping[str, str]] = {"format": "infogeo-ica"}
    _names_dataset = "columns"
    _flags: ClassVar[Mapping[str, str]] = {"components": "n_components"}

    def __init__(
        self,
        n_components: int | None = None,
        *,
        tolerance: float | None = None,
        iterations: int | None = None,
        random_state: Seed = None,
        device: str | None = None,
        threads: int | None = None,
        verbose: bool = False,
    ) -> None:
        self._keep(locals())

    def _take_attributes(self, contents: Result) -> None:
        self.components_, self.mixing_ = contents["unmixing"], contents["mixing"]
        self.mean_ = contents["mean"]
        self._n_features_out, self.n_features_in_ = self.components_.shape

    def fit(self, X: Input, y: object = None, **job: object) -> "ICA":
        """`job` may have output (a path for checkpoints), resume, overwrite, time_limit and the like."""
        with self._fitting():
            signals = X if is_path(X) else self._table(self._validated(X, True, ensure_min_samples=2))
            self._train({"signals": signals}, {"signals": "X"}, job)
        return self

    def _separate(self, rows: object, inverse: bool) -> Floats:
        settings = {"model": self._model_file(), "signals": rows, "inverse": inverse, "output": IN_MEMORY}
        values: Floats = self._call("ica separate", settings, {"signals": "X"}).run()["result"]
        return values

    def transform(self, X: Input) -> Floats:
        """Each sample's sources."""
        check_is_fitted(self)
        return self._separate(X if is_path(X) else self._table(self._validated(X, False)), False)

    def inverse_transform(self, X: Input) -> Floats:
        """The signals that these sources mix into."""
        return self._separate(X, True)
