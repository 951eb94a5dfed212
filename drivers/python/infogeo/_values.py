"""Python's objects as the engine takes them, and its arrays as the caller's library has them."""

import os
import sys
from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from infogeo._errors import InputError

if TYPE_CHECKING:
    from infogeo._core import Value

_ON_GPU = (2, 13)  # DLPack's CUDA and CUDA managed memory
_DEFAULT_STREAM = 1
_LARGEST_COUNT = 2**31 - 1


class InMemory:
    def __repr__(self) -> str:
        return "infogeo.IN_MEMORY"


@dataclass(frozen=True)
class File:
    """The bytes of an HDF5 file, such as a model."""

    data: NDArray[np.uint8]


@dataclass(frozen=True)
class Corpus:
    counts: Any  # (documents, words), sparse or dense
    vocabulary: Iterable[object] | None = None


@dataclass(frozen=True)
class Texts:
    items: list[str]


@dataclass(frozen=True)
class Table:
    values: Any
    columns: Iterable[object] | None


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def columns_of(value: Any) -> list[str] | None:
    """A data frame's column names, if they are all text."""
    names = list(getattr(value, "columns", ()))
    return names if names and all(isinstance(name, str) for name in names) else None


def words_of(vocabulary: Any) -> list[str]:
    """The words in the order of their columns. A mapping may go either way, as scikit-learn's and gensim's
    do.
    """
    if is_path(vocabulary) or isinstance(vocabulary, bytes | set | frozenset):
        raise InputError(
            f"a vocabulary is a list of words in the columns' order, not a {type(vocabulary).__name__}"
        )
    if isinstance(vocabulary, Mapping):
        by_word = all(isinstance(key, str) for key in vocabulary)
        by_column = {column: word for word, column in vocabulary.items()} if by_word else dict(vocabulary)
        if by_column.keys() != set(range(len(vocabulary))):
            raise InputError("a vocabulary that is a mapping must have one word for each column, from 0")
        vocabulary = [by_column[column] for column in range(len(by_column))]
    if not (words := _texts(vocabulary)):
        raise InputError("the vocabulary is empty")
    return words


def unmasked(value: Any) -> Any:
    """What a mask hides becomes NaN, so that it is refused by its place."""
    return (
        np.ma.filled(value.astype(float), np.nan)
        if isinstance(value, np.ma.MaskedArray) and np.ma.is_masked(value)
        else value
    )


def is_on_gpu(value: Any) -> bool:
    return (
        hasattr(value, "__dlpack_device__")
        and not isinstance(value, np.ndarray)
        and value.__dlpack_device__()[0] in _ON_GPU
    )


def as_stored(tensor: Any) -> Any:
    """PyTorch may keep a negation as a mere mark on a view, which DLPack would drop."""
    return tensor.resolve_neg() if hasattr(tensor, "resolve_neg") else tensor


def to_engine(value: Any, label: str) -> "Value":
    if isinstance(value, InMemory):
        return None
    if isinstance(value, bool | np.bool_):
        return b"true" if value else b"false"
    if isinstance(value, int | float | np.integer | np.floating):
        return repr(int(value) if isinstance(value, int | np.integer) else float(value)).encode()
    if is_path(value):
        return os.fsencode(value)
    if isinstance(value, File):
        return ("file", value.data)
    if isinstance(value, Corpus):
        return _counts(value, label)
    if isinstance(value, Texts):
        return ("texts", value.items)
    if isinstance(value, Table):
        return ("array", _numbers(value.values, label), _texts(value.columns))
    if hasattr(value, "tocsr"):
        raise InputError(f"{label} is sparse, but a dense array is needed")
    if columns := columns_of(value):
        return ("array", _numbers(value, label), columns)
    if not is_on_gpu(value):
        value = _on_host(value)
        if value.ndim == 1 and (
            value.dtype.kind in "UST" or (value.dtype == object and any(isinstance(x, str) for x in value))
        ):
            return ("texts", _labels(value, label))
    return ("array", _numbers(value, label), [])


def _texts(values: Iterable[object] | None) -> list[str]:
    return [] if values is None else [x.decode() if isinstance(x, bytes) else str(x) for x in values]


def _labels(values: NDArray[Any], label: str) -> list[str]:
    for place, value in enumerate(values.tolist()):
        if not isinstance(value, str | bytes):
            raise InputError(f"{label}[{place}] is {value!r}, but other labels are text")
    return _texts(values.tolist())


def _on_host(value: Any) -> NDArray[Any]:
    if hasattr(value, "__dlpack__") and not hasattr(value, "__array__"):
        return np.from_dlpack(value)
    return np.asarray(unmasked(value))


def _numbers(value: Any, label: str) -> Any:
    if is_on_gpu(value):
        torch = sys.modules.get("torch")  # which exports only from its current GPU
        with torch.cuda.device(value.device) if torch and isinstance(value, torch.Tensor) else nullcontext():
            return as_stored(value).__dlpack__(stream=_DEFAULT_STREAM)  # the engine waits for every stream
    array = _on_host(value)
    kind = array.dtype.kind
    if kind not in "biufO":
        raise InputError(f"{label} holds {array.dtype}, but real numbers are needed")
    if kind == "O" or array.dtype.itemsize > 8:
        return array.astype(np.float64)
    if not array.dtype.isnative or any(stride % array.itemsize for stride in array.strides):
        return array.astype(array.dtype.newbyteorder("="), order="C")
    return array


def _counts(corpus: Corpus, label: str) -> "Value":
    import scipy.sparse

    dense_or_sparse = (
        corpus.counts if scipy.sparse.issparse(corpus.counts) else _numbers(_on_host(corpus.counts), label)
    )
    if np.ndim(dense_or_sparse) != 2:
        raise InputError(f"{label} must have the shape (documents, words), not {np.shape(dense_or_sparse)}")
    is_half = dense_or_sparse.dtype == np.float16  # which SciPy does not take
    rows = scipy.sparse.csr_array(dense_or_sparse.astype(np.float32) if is_half else dense_or_sparse)
    if not rows.has_canonical_format or not rows.data.all():
        rows = rows.astype(np.promote_types(rows.dtype, np.int64))  # a copy, wide enough for the sums
        rows.sum_duplicates()
        rows.eliminate_zeros()
    named = columns_of(corpus.counts) if corpus.vocabulary is None else corpus.vocabulary
    words = [] if named is None else words_of(named)
    counts = rows.data
    if counts.size and not (counts.min() >= 0 and counts.max() <= _LARGEST_COUNT):
        entry = np.flatnonzero(~((counts >= 0) & (counts <= _LARGEST_COUNT)))[0]
        row = np.searchsorted(rows.indptr, entry, side="right") - 1
        raise InputError(
            f"{label}[{row}, {rows.indices[entry]}] is {counts[entry]}; a count is from 0 to {_LARGEST_COUNT}"
        )
    whole = counts.astype(np.int32, copy=False)
    fraction_bits = 0
    if counts.dtype.kind == "f" and not np.array_equal(whole, counts):
        # In fixed point, the largest keeps 30 bits: more than the float32 in which it is used.
        fraction_bits = int(np.clip(30 - np.frexp(counts.max())[1], 0, 60))
        whole = np.maximum(np.rint(np.ldexp(counts, fraction_bits, dtype=np.float64)), 1).astype(np.int32)
    offsets, ids = np.ascontiguousarray(rows.indptr, np.int64), np.ascontiguousarray(rows.indices, np.int32)
    return ("counts", offsets, ids, np.ascontiguousarray(whole), rows.shape[1], words, fraction_bits)


def like(example: Any, array: Any) -> Any:
    """A result on a GPU, in the library of the input that was there, if that has `from_dlpack`."""
    if isinstance(array, np.ndarray):
        return array
    if hasattr(example, "__array_namespace__"):
        library = example.__array_namespace__()
    else:
        homes = (sys.modules.get(kind.__module__.partition(".")[0]) for kind in type(example).__mro__)
        library = next((home for home in homes if hasattr(home, "from_dlpack")), None)
    return array if library is None else library.from_dlpack(array)
