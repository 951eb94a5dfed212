"""Corpus files as SciPy matrices."""

from collections.abc import Iterable
from typing import Any

import scipy.sparse
from numpy.typing import NDArray

from infogeo._commands import Path, Result, read, save
from infogeo._errors import InputError
from infogeo._values import Corpus


def load_corpus(path: Path) -> tuple[Any, NDArray[Any]]:
    """A corpus file's counts, as a sparse array of (documents, words), and its vocabulary."""
    file = read(path)
    if file.report.get("format") != "infogeo-corpus":
        raise InputError(f"{path} is not a corpus\nThe command 'corpus import' makes one.")
    return counts_in(file), file["vocabulary"]


def counts_in(file: Result) -> Any:
    arrays = tuple(file[f"counts/{name}"] for name in ("data", "indices", "indptr"))
    counts = scipy.sparse.csr_array(arrays, shape=(len(arrays[2]) - 1, len(file["vocabulary"])))
    counts.check_format()
    return counts


def save_corpus(
    path: Path, counts: Any, vocabulary: Iterable[object] | None = None, *, overwrite: bool = False
) -> None:
    """Write a matrix of (documents, words) as a corpus file. Without a vocabulary, words are called by their
    numbers.
    """
    save(Corpus(counts, vocabulary), "counts", path, overwrite)
