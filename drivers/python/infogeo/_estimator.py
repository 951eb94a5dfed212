"""What the scikit-learn estimators share. A fitted one holds the command line's model file."""

import inspect
import numbers
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, ClassVar, TypeVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from infogeo._commands import IN_MEMORY, Call, Path, Result, describe, read, save
from infogeo._errors import InputError, warn
from infogeo._values import File, Table, columns_of, unmasked

Self = TypeVar("Self", bound="Estimator")

_OF_PLACE = ("device", "threads")


def _bytes_of(path: Path) -> File:
    return File(np.fromfile(path, dtype=np.uint8))


class Estimator(BaseEstimator):  # type: ignore[misc]
    _command: ClassVar[str]
    _kind: ClassVar[Mapping[str, str]]
    """The attributes that its files have."""
    _names_dataset: ClassVar[str]
    _flags: ClassVar[Mapping[str, str]]
    """The parameters that have scikit-learn's names, by the command's."""
    _of_import: ClassVar[tuple[str, ...]] = ()
    """The parameters that are settings of `corpus import`."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "_command" in vars(cls):
            cls.__doc__ = inspect.cleandoc(cls.__doc__ or "") + "\n" + describe(cls._command, cls._names())
            if cls._of_import:
                names = {name: name for name in cls._of_import}
                cls.__doc__ += "\n" + describe("corpus import", names, "Other Parameters")

    @classmethod
    def _names(cls) -> dict[str, str]:
        flags = {"random_state": "seed", "verbose": "quiet"} | {
            name: flag for flag, name in cls._flags.items()
        }
        return {
            flags.get(name, name): name
            for name in inspect.signature(cls.__init__).parameters
            if name not in ("self", "verbose", *cls._of_import)
        }

    def _keep(self, parameters: Mapping[str, object]) -> None:
        self.__dict__.update(
            (name, value) for name, value in parameters.items() if name not in ("self", "__class__")
        )

    def _settings(self) -> dict[str, object]:
        settings = {flag: getattr(self, name) for flag, name in self._names().items()}
        if not (self.random_state is None or isinstance(self.random_state, numbers.Integral)):
            settings["seed"] = check_random_state(self.random_state).randint(2**31 - 1)
        return settings | {"quiet": not self.verbose}

    def _train(self, inputs: Mapping[str, object], labels: Mapping[str, str], job: Mapping[str, Any]) -> None:
        own = [name for flag, name in self._names().items() if {flag, name} & job.keys()]
        if own := own or [name for name in self._of_import if name in job]:
            raise TypeError(f"{own[0]} is a parameter of {type(self).__name__}, not of its fit")
        output = job.get("output")
        settings = {**self._settings(), **inputs, **job, "output": IN_MEMORY if output is None else output}
        result = Call(self._command, settings, {**self._names(), **labels}).run()
        self._adopt(result.files["output"] if output is None else _bytes_of(output))
        self.report_ = result.report
        if not result["complete"]:
            warn(
                f"training stopped early ({result['stop_reason']})"
                + ("; resume=True goes on" if output else "")
            )

    def _call(self, command: str, settings: Mapping[str, object], labels: Mapping[str, str]) -> Call:
        place = {name: getattr(self, name) for name in _OF_PLACE}
        return Call(command, {**place, "quiet": not self.verbose, **settings}, labels)

    @contextmanager
    def _fitting(self, *, afresh: bool = True) -> Iterator[None]:
        """A fit that fails leaves the estimator as it was."""
        before = dict(self.__dict__)
        if afresh:
            self.__dict__.pop("feature_names_in_", None)
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def _validated(self, X: Any, first: bool, **checks: object) -> Any:
        """scikit-learn knows the columns' names only if `fit` had a data frame. The model file may know them
        anyway.
        """
        given = columns_of(X)
        if not first and given and self._columns and not hasattr(self, "feature_names_in_"):
            for place, (name, expected) in enumerate(zip(given, self._columns, strict=False)):
                if name != expected:
                    raise InputError(f"column {place} of X is {name!r}, but the model has {expected!r} there")
            X = np.asarray(X)
        return validate_data(self, unmasked(X), reset=first, **checks)

    def _model_file(self) -> File:
        check_is_fitted(self)
        return self._model

    def _table(self, X: Any) -> Table:
        return Table(X, getattr(self, "feature_names_in_", None))

    def _adopt(self, model: File) -> None:
        contents = read(model)
        self._take_attributes(contents)
        names = list(contents.arrays.get(self._names_dataset, ()))
        self._columns = [] if all(name == str(place) for place, name in enumerate(names)) else names
        self.trace_ = contents.arrays.get("trace")
        self._model = model

    def _take_attributes(self, contents: Result) -> None:
        raise NotImplementedError

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def save(self, path: Path, *, overwrite: bool = False) -> None:
        """Write the model file, which every command reads."""
        save(self._model_file(), "model", path, overwrite)

    @classmethod
    def load(cls: type[Self], path: Path) -> Self:
        """A fitted estimator from a model file, with the settings that made it."""
        contents = read(path)
        for key, expected in cls._kind.items():
            if contents.report.get(key) != expected:
                raise InputError(f"{path} is no {cls.__name__}: its {key} is {contents.report.get(key)!r}")
        if not contents.report.get("complete", True):
            warn(f"{path} is a checkpoint of a run that is not complete")
        return cls._holding(_bytes_of(path), contents)

    @classmethod
    def _holding(cls: type[Self], model: File, contents: Result) -> Self:
        estimator = cls(**cls._parameters_in(model, contents))
        estimator._adopt(model)
        return estimator

    @classmethod
    def _parameters_in(cls, model: File, contents: Result) -> dict[str, Any]:
        stored = {
            name: contents.report[flag]
            for flag, name in cls._names().items()
            if flag in contents.report and flag not in _OF_PLACE
        }
        if stored.get("full_batch"):
            stored |= dict.fromkeys(("batch", "kappa", "tau"))
        return stored
