"""What the modules of array functions share."""

import functools
from collections.abc import Callable, Mapping
from typing import Any, ParamSpec, TypeVar

import numpy as np

from infogeo import _ranks
from infogeo._commands import IN_MEMORY, Call, Result, takes_settings_of

_FLOATS = (np.dtype(np.float64), np.dtype(np.float32))
_Arguments = ParamSpec("_Arguments")
_Returned = TypeVar("_Returned")


def like(command: str, *but: str) -> Callable[[_Returned], _Returned]:
    """Documents a function with its command's settings."""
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


def directly(call: Callable[..., Any], settings: Mapping[str, object], *arrays: Any) -> Any:
    """What a typed call of the core makes of plain NumPy arrays, or None if the command is needed."""
    threads = 1 if _ranks.has_lost_its_threads() else settings.get("threads")
    if settings and not (
        len(settings) == 1 and type(threads) is int and 0 < threads <= 1024 and "threads" in settings
    ):
        return None
    for array in arrays:
        if type(array) is not np.ndarray or array.dtype not in _FLOATS or array.dtype != arrays[0].dtype:
            return None
        if not array.flags.c_contiguous:
            return None
    return call(*arrays, threads) if _ranks.session().size == 1 else None


def values(result: Result, part: str = "result") -> Any:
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

    on_manifold.__module__ = f"infogeo.{manifold}"
    return on_manifold
