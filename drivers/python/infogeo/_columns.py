"""A DataFrame's columns as those that a corpus keeps: a text for each document, empty where it is missing."""

import datetime
from collections.abc import Mapping
from typing import Any

import numpy as np

from infogeo import _ranks
from infogeo._commands import Call
from infogeo._texts import encodable, is_missing
from infogeo._values import File, Texts, to_engine


def _cell(value: object) -> str:
    if is_missing(value):
        return ""
    if isinstance(value, float | np.floating):
        # A missing value turns whole numbers into floats, and the group 1988 should not become 1988.0.
        return np.format_float_positional(value, trim="-")
    if isinstance(value, datetime.datetime):
        is_day = value.tzinfo is None and value.time() == datetime.time()
        return value.date().isoformat() if is_day else value.isoformat(timespec="seconds")
    if isinstance(value, datetime.timedelta):
        return _cell(value / datetime.timedelta(days=1))
    return encodable(value.decode() if isinstance(value, bytes) else str(value))


def cells_of(column: Any) -> list[str]:
    """Of a Series or an Index. Dates are written as in ISO 8601, and durations in days."""
    return [_cell(value) for value in column]


def annotated(corpus: object, columns: Mapping[str, list[str]], **notes: list[str]) -> File:
    """A copy of a corpus, with these columns. `notes` may have each document's id, title and label."""
    options = [("corpus", to_engine(corpus, "data"), "data"), ("output", None, "output")]
    options += [("columns", to_engine(Texts(cells), name), name) for name, cells in columns.items()]
    options += [(name, to_engine(Texts(cells), name), name) for name, cells in notes.items()]
    call = Call("corpus filter", {})  # which words the messages
    with call.in_pythons_words():
        return call.result_of(_ranks.session().annotate(options)).files["output"]
