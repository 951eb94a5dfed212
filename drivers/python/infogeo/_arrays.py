"""What the modules of array functions share."""

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any, ParamSpec, TypeVar

import numpy as np

from infogeo._commands import IN_MEMORY, Call, Result, takes_settings_of
from infogeo._types import Array

_Arguments = ParamSpec("_Arguments")
_Returned = TypeVar("_Returned")


def like(command: str, *but: str) -> Callable[[_Returned], _Returned]:
    """Gives a function its command's settings, in its signature and its docstring."""
    return takes_settings_of(command, "output", "overwrite", *but)


def compute(
    command: str,
    settings: Mapping[str, object],
    function: Callable[[Any], Any] | None = None,
    /,
    **arguments: tuple[str, object],
) -> Result:
    """Each keyword is the caller's name for a (setting, value)."""
    given = dict(arguments.values()) | {"output": IN_MEMORY}
    if clash := given.keys() & settings.keys():
        raise TypeError(f"unexpected keyword {clash.pop()!r}; infogeo.run takes every setting")
    names = {setting: name for name, (setting, _) in arguments.items()}
    return Call(command, given | dict(settings), names).run(function)


def values(result: Result, part: str = "result") -> Array:
    return result[part][()] if getattr(result[part], "ndim", None) == 0 else result[part]


def as_array(value: object) -> object:
    """A lone number would pass for the text of a path."""
    return np.array(value) if isinstance(value, int | float | np.number) else value


def on(manifold: str, function: Callable[_Arguments, _Returned]) -> Callable[_Arguments, _Returned]:
    """A function of infogeo.manifold, for the module of that manifold."""

    @functools.wraps(function)
    def on_manifold(*arguments: _Arguments.args, **settings: _Arguments.kwargs) -> _Returned:
        settings["on"] = manifold
        return function(*arguments, **settings)

    signature = inspect.signature(function)
    others = [parameter for parameter in signature.parameters.values() if parameter.name != "on"]
    on_manifold.__signature__ = signature.replace(parameters=others)  # type: ignore[attr-defined]
    on_manifold.__module__ = f"infogeo.{manifold}"
    return on_manifold
