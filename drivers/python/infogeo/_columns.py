"""A DataFrame's columns as those that a corpus keeps: a text for each document, empty where it is missing."""

import datetime
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from infogeo import _ranks
from infogeo._commands import Call
from infogeo._errors import InputError
from infogeo._texts import Documents, documents_in, encodable, is_missing
from infogeo._values import File, Texts, to_engine

_MOST_NAMES = 32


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


def load_pandas() -> Any:
    try:
        import pandas
    except ImportError as error:
        raise ImportError("infogeo.topics gives its tables as DataFrames, so install pandas") from error
    return pandas


def column_of(table: Any, name: object) -> Any:
    if (found := list(table.columns).count(name)) != 1:
        known = ", ".join(map(repr, table.columns[:20])) + (", ..." if len(table.columns) > 20 else "")
        raise InputError(f"the table has {found or 'no'} columns called {name!r}\nIt has {known}.")
    return table[name]


def texts_of(data: Any, text: str | Sequence[str] | None) -> Any:
    """A DataFrame's column of texts. Other data, and a DataFrame of counts, stay as they are."""
    pandas = load_pandas()
    if not isinstance(data, pandas.DataFrame):
        if text is not None:
            raise InputError("text names a column, but data is no DataFrame")
        return data
    if text is None:
        others = [name for name, kind in data.dtypes.items() if not pandas.api.types.is_numeric_dtype(kind)]
        if not others:
            return data
        if "text" not in others:
            raise InputError(f"give text, the column with the documents: one of {others[:20]}")
        text = "text"
    names = list(text) if isinstance(text, list | tuple) else [text]
    parts = [documents_in(column_of(data, name), f"data[{name!r}]") for name in names]
    for name, part in zip(names, parts, strict=True):
        if not isinstance(part, Documents) or (part.are_tokens and len(parts) > 1):
            raise InputError(f"the column {name!r} holds no strings")
    if len(parts) == 1:
        return parts[0]
    rows = zip(*(part.texts.items for part in parts), strict=True)
    return Documents(Texts(["\t\n".join(row) for row in rows]), "data", False)  # a tab parts phrases too


class Covariates:
    """The columns that a call gives its corpus."""

    def __init__(self, data: Any, covariates: Any, index: Any = None) -> None:
        """`index` is that of the table from which `data` was counted."""
        self._pandas = load_pandas()
        self._data = data
        self.index = data.index if isinstance(data, self._pandas.Series | self._pandas.DataFrame) else index
        self.columns: dict[str, Any] = {}
        self.of_data: list[str] = []
        self.named = self.take(covariates, "covariates")

    def take(self, given: Any, label: str) -> list[str]:
        """Adds a Series, a DataFrame, an array, or columns of the data by their names. Returns the names."""
        pandas = self._pandas
        if given is None:
            return []
        if isinstance(given, str):
            given = [given]
        if isinstance(given, list | tuple) and self._are_names(given):
            for name in given:
                if name not in self.columns and isinstance(self._data, pandas.DataFrame):
                    self.columns[name] = column_of(self._data, name)
                    self.of_data.append(name)
            return list(given)  # the rest must be in a corpus file
        if isinstance(given, pandas.Series | pandas.DataFrame):
            if self.index is None:
                self.index = given.index
            elif not given.index.equals(self.index):
                raise InputError(
                    f"{label} and the documents have different indexes\n"
                    "Reindex it, or give its values alone to pair the rows by position."
                )
        if not isinstance(given, pandas.DataFrame | Mapping):
            given = {label if getattr(given, "name", None) is None else given.name: given}
        table = pandas.DataFrame(given)
        self.columns |= {str(name): column_of(table, name) for name in table.columns}
        return [str(name) for name in table.columns]

    @staticmethod
    def _are_names(items: Sequence[object]) -> bool:
        """Names do not repeat, as the groups of documents do."""
        return all(isinstance(item, str) for item in items) and len(set(items)) == len(items) <= _MOST_NAMES

    def kinds(self) -> dict[str, str]:
        """What the columns' types say that their cells do not."""
        return {
            name: "groups"
            for name, column in self.columns.items()
            if isinstance(column.dtype, self._pandas.CategoricalDtype)
        }

    def with_fractions(self) -> set[str]:
        return {name for name, column in self.columns.items() if column.dtype.kind in "fm"}

    def cells(self) -> dict[str, list[str]]:
        for name, column in self.columns.items():
            if column.dtype.kind == "f" and (rows := np.flatnonzero(column.isin([np.inf, -np.inf]))).size:
                raise InputError(f"row {rows[0]} of the column {name!r} is infinite")
        return {name: cells_of(column) for name, column in self.columns.items()}
