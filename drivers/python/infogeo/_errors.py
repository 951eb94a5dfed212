import os
import sys
import warnings


class Error(RuntimeError):
    """A failure of the engine, such as a full disk or a lost GPU."""

    __module__ = "infogeo"

    code = "failure"
    """What went wrong: "failure", "bad_input", "bad_setting", "unreadable" or "output_exists"."""
    setting: str | None = None
    """The keyword of the first setting that the message names."""
    _message: bytes | None = None  # the engine's, before its settings are worded


class InputError(Error, ValueError):
    """Bad settings or bad data, a damaged file included."""

    __module__ = "infogeo"

    code = "bad_input"


class InfogeoWarning(UserWarning):
    """What the command line prints as a warning."""

    __module__ = "infogeo"


def warn(message: str) -> None:
    """Points at the caller's line, however deep in the package it arises."""
    level, frame = 1, sys._getframe()
    while frame.f_back and os.path.dirname(frame.f_code.co_filename) == os.path.dirname(__file__):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, InfogeoWarning, stacklevel=level)
