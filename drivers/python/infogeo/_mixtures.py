"""The Bayesian Gaussian mixture as a scikit-learn estimator."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import DensityMixin
from sklearn.utils.validation import check_is_fitted

from infogeo._commands import IN_MEMORY, Result
from infogeo._estimator import Estimator
from infogeo._types import Floats, Input, Seed
from infogeo._values import is_path


class GaussianMixture(DensityMixin, Estimator):  # type: ignore[misc]
    """A Bayesian Gaussian mixture by stochastic variational inference, as `infogeo mixture train`.

    X is an array of (rows, columns), or a path. A parameter that is None has the command line's default.

    Attributes
    ----------
    weights_, means_, covariances_
        Of each component; a surplus one has a weight near 0.
    trace_, report_
        The training curve, and what the command prints with --json.
    """

    _command = "mixture train"
    _kind: ClassVar[Mapping[str, str]] = {"format": "infogeo-mixture"}
    _names_dataset = "columns"
    _flags: ClassVar[Mapping[str, str]] = {"components": "n_components"}

    def __init__(
        self,
        n_components: int | None = None,
        *,
        covariance: str | None = None,
        weight_prior: float | None = None,
        mean_prior: float | None = None,
        covariance_prior: float | None = None,
        degrees_of_freedom: float | None = None,
        ridge: float | None = None,
        no_merges: bool = False,
        batch: int | None = None,
        epochs: int | None = None,
        kappa: float | None = None,
        tau: float | None = None,
        tolerance: float | None = None,
        resident: str | None = None,
        random_state: Seed = None,
        device: str | None = None,
        threads: int | None = None,
        collective: str | None = None,
        verbose: bool = False,
    ) -> None:
        self._keep(locals())

    def _take_attributes(self, contents: Result) -> None:
        self.weights_, self.means_, self.covariances_ = (
            contents[name] for name in ("weights", "means", "covariances")
        )
        self.n_features_in_ = self.means_.shape[1]

    def _rows(self, X: Input, *, first: bool = False) -> object:
        return X if is_path(X) else self._table(self._validated(X, first))

    def fit(self, X: Input, y: object = None, **job: object) -> "GaussianMixture":
        """`job` may have output (a path for checkpoints), resume, overwrite, time_limit and the like."""
        with self._fitting():
            self._train({"array": self._rows(X, first=True)}, {"array": "X"}, job)
        return self

    def _predictions(self, X: Input, part: str) -> NDArray[Any]:
        check_is_fitted(self)
        settings = {"model": self._model, "array": self._rows(X), "output": IN_MEMORY}
        values: NDArray[Any] = self._call("mixture predict", settings, {"array": "X"}).run()[part]
        return values

    def predict(self, X: Input) -> NDArray[np.int64]:
        """Each row's most responsible component."""
        return self._predictions(X, "result")

    def fit_predict(self, X: Input, y: object = None) -> NDArray[np.int64]:
        """`fit`, then `predict`."""
        return self.fit(X).predict(X)

    def predict_proba(self, X: Input) -> Floats:
        """The components' responsibilities for each row."""
        return self._predictions(X, "responsibilities")

    def score_samples(self, X: Input) -> Floats:
        """Each row's log density under the posterior predictive."""
        return self._predictions(X, "log_density")

    def score(self, X: Input, y: object = None) -> float:
        """The mean of `score_samples`."""
        return float(self.score_samples(X).mean())
