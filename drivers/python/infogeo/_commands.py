"""Every command of the program, with Python's objects in place of files."""

import difflib
import functools
import inspect
import json
import keyword
import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from infogeo import _core, _ranks
from infogeo._errors import Error, InputError, warn
from infogeo._types import Path as Path
from infogeo._values import Corpus, File, InMemory, columns_of, is_on_gpu, is_path, like, to_engine

if TYPE_CHECKING:
    from infogeo._core import Option, Outcome

IN_MEMORY = InMemory()
"""In place of an output's path: the output is returned."""

Documented = TypeVar("Documented")

_OF_CORPORA = ("corpus", "lda", "hdp", "topics", "metric")
_CORPORA = ("corpus", "test", "heldout", "validation", "reference", "first", "second", "train")
_TIMES = ("time_limit", "checkpoint_every", "eval_timeout")


class Setting(NamedTuple):
    help: str
    default: str
    choices: list[str]
    is_positional: bool


@dataclass(frozen=True)
class Result:
    """What a command gives. `result["name"]` is an array, or else a key of the report."""

    report: dict[str, Any]
    """What the command prints with --json; for `read`, the file's attributes."""
    arrays: dict[str, Any]
    """An array result's parts, the first of which is "result"; for `read`, the file's datasets."""
    files: dict[str, File]
    """Other outputs that were IN_MEMORY, such as a model. Each may be given to a later command."""

    def __getitem__(self, name: str) -> Any:
        return self.arrays[name] if name in self.arrays else self.report[name]


@functools.cache
def settings_of(command: str) -> dict[str, Setting]:
    return {name.replace("-", "_"): Setting(*rest) for name, *rest in _core.command_options(command)}  # type: ignore[arg-type]


class Call:
    """A command's settings, with the names by which Python's caller knows them."""

    def __init__(
        self, command: str, settings: Mapping[str, object], names: Mapping[str, str] | None = None
    ) -> None:
        self.command = command
        self.names = dict(names or {})
        self.options: list[Option] = []
        self._on_gpu: object = None
        self._vocabulary: Any = None
        self._matrices: list[tuple[int, Any]] = []
        for setting, value in settings.items():
            self.add(setting, value, self.names.get(setting, setting))
        if _ranks.has_lost_its_threads():
            self.add("threads", 1, "threads")

    def add(self, setting: str, value: object, label: str) -> None:
        known = settings_of(self.command)
        if setting not in known and setting not in ("features", "test_features"):
            nearest = difflib.get_close_matches(setting, known, n=1)
            raise TypeError(
                f"'{self.command}' has no setting {setting!r}"
                + "".join(f"; did you mean {name!r}?" for name in nearest)
            )
        if value is None:
            return
        if setting in _TIMES and isinstance(value, int | float):
            value = f"{value}s"
        if hasattr(value, "_model_file"):
            self._vocabulary = getattr(value, "vocabulary_", None)
            value = value._model_file()
        takes_corpus = self.command.split()[0] in _OF_CORPORA and setting in _CORPORA
        if takes_corpus and not (is_path(value) or isinstance(value, Corpus | File | InMemory)):
            self._matrices.append((len(self.options), value))
            value = Corpus(value)
        if self._on_gpu is None and is_on_gpu(value):
            self._on_gpu = value
        self.options.append((setting, to_engine(value, label), label))

    def run(self, function: Callable[[Any], Any] | None = None) -> Result:
        """`function` takes the place of the command's --command."""
        self._name_columns()
        with self.in_pythons_words():
            if function is None:
                return self.result_of(_ranks.session().run(self.command, self.options))
            return self.result_of(
                _ranks.session().run_with(self.command, self.options, _in_doubles(function))
            )

    def _name_columns(self) -> None:
        """A matrix whose columns have no names has those of the model that it goes with."""
        for place, matrix in self._matrices:
            if self._vocabulary is None or columns_of(matrix) or np.shape(matrix)[1] != len(self._vocabulary):
                continue
            setting, _, label = self.options[place]
            self.options[place] = (setting, to_engine(Corpus(matrix, self._vocabulary), label), label)

    def result_of(self, outcome: "Outcome") -> Result:
        report, _, warnings, arrays, texts, files = outcome
        for warning in warnings:
            warn(_core.worded(warning, self._keyword))
        return Result(
            json.loads(report),
            _with_texts({name: like(self._on_gpu, array) for name, array in arrays.items()}, texts),
            {name: File(data) for name, data in files.items()},
        )

    @contextmanager
    def in_pythons_words(self) -> Iterator[None]:
        try:
            yield
        except Error as error:
            # An objective's own call has worded its error already.
            if (message := vars(error).pop("_message", None)) is not None:
                error.args = (_core.worded(message, self._keyword),)
                error.setting = error.setting and self.names.get(error.setting, error.setting)
            raise

    def _keyword(self, key: str, choice: str, flag: str) -> str:
        """A setting as this call's caller would give it. That of another command stays a flag."""
        setting = key.replace("-", "_")
        if setting not in settings_of(self.command):
            return flag
        name = self.names.get(setting, setting)
        return f"{name}={choice!r}" if choice else name


def _in_doubles(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def answer(numbers: Any) -> Any:
        if (found := function(numbers)) is None:
            raise InputError("the function returned None, not numbers")
        return np.array(found, dtype=np.float64).ravel()

    return answer


def _with_texts(arrays: dict[str, Any], texts: dict[str, list[str]]) -> dict[str, Any]:
    for name, words in texts.items():
        arrays[name] = np.array([*words, ""], dtype=object)[arrays.get(name, slice(len(words)))]
    return arrays


def run(command: str, /, *arguments: object, **settings: object) -> Result:
    """Run a command of the program, such as "corpus import" or "topics report".

    Arguments come in the command line's order, and settings are its flags with underscores; None is the
    default. An input may be a path, an array, a matrix of counts, a fitted estimator or one of an earlier
    result's `files`. An output is a path or IN_MEMORY. A time may be a number of seconds. `quiet=False` shows
    progress.
    """
    positions = [name for name, setting in settings_of(command).items() if setting.is_positional]
    if len(arguments) > len(positions) and positions[-1:] not in (
        ["inputs"],
        ["models"],
        ["arrays"],
        ["embeddings"],
    ):
        raise TypeError(f"'{command}' takes at most {len(positions)} arguments, not {len(arguments)}")
    call = Call(command, settings)
    for place, argument in enumerate(arguments):
        name = positions[min(place, len(positions) - 1)]
        call.add(name, argument, name if len(arguments) <= len(positions) else f"{name}[{place}]")
    return call.run()


def read(file: Path | File) -> Result:
    """The datasets and attributes of one of infogeo's HDF5 files, but for its /state."""
    if not isinstance(file, str | os.PathLike | File):
        raise InputError(f"read takes a path, or one of a result's files, not {type(file).__name__}")
    report, _, _, arrays, texts, _ = _ranks.local_session().read([("file", to_engine(file, "file"), "file")])
    return Result(json.loads(report), _with_texts(arrays, texts), {})


def save(content: object, label: str, path: Path, overwrite: bool) -> None:
    call = Call(
        "corpus filter", {"corpus": content, "output": os.fspath(path)}, {"corpus": label, "output": "path"}
    )
    with call.in_pythons_words():
        _ranks.session().save(call.options, overwrite)


def describe(command: str, names: Mapping[str, str], heading: str = "Parameters") -> str:
    """The engine's own words on these settings, as a docstring's Parameters."""
    lines = ["", heading, "-" * len(heading)]
    for flag, name in names.items():
        setting = settings_of(command)[flag]
        kinds = [f"one of {', '.join(map(repr, setting.choices))}"] if setting.choices else []
        kinds += [f"default {setting.default}"] if setting.default else []
        lines += [" : ".join(filter(None, (name, "; ".join(kinds)))), "    " + setting.help]
    text = "\n".join(lines)
    return re.sub(r"--([a-z][a-z0-9-]*)", lambda flag: flag[1].replace("-", "_"), text)


def _with_keywords(signature: inspect.Signature, settings: list[str]) -> inspect.Signature:
    """The signature with these keywords in place of its **settings."""
    Parameter = inspect.Parameter
    named = [each for each in signature.parameters.values() if each.kind != Parameter.VAR_KEYWORD]
    if len(named) == len(signature.parameters):
        return signature
    added = [
        Parameter(name, Parameter.KEYWORD_ONLY, default=None)
        for name in settings
        if name not in signature.parameters and not keyword.iskeyword(name)
    ]
    return signature.replace(parameters=named + added)


def takes_settings_of(command: str, *but: str) -> Callable[[Documented], Documented]:
    """Adds a command's settings to a function's signature and docstring."""

    def document(function: Documented) -> Documented:
        flags = [
            name
            for name, setting in settings_of(command).items()
            if not setting.is_positional and name not in but
        ]
        if inspect.isfunction(function):
            function.__signature__ = _with_keywords(inspect.signature(function), flags)  # type: ignore[attr-defined]
        function.__doc__ = (
            inspect.cleandoc(function.__doc__ or "")
            + "\n"
            + describe(command, {flag: flag for flag in flags})
        )
        return function

    return document
