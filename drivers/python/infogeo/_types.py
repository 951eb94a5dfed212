"""The types of the array functions."""

import os
from typing import Any, Protocol, TypeAlias

from numpy.typing import ArrayLike, NDArray


class Tensor(Protocol):
    """An array of any library that has DLPack."""

    def __dlpack_device__(self) -> tuple[Any, int]: ...


class Sparse(Protocol):
    def tocsr(self) -> Any: ...


Path: TypeAlias = str | os.PathLike[str]

Input: TypeAlias = ArrayLike | Tensor | Path
"""An array, a tensor, a data frame, or the path of a file that holds an array."""

Counts: TypeAlias = Input | Sparse
"""A matrix with a document in each row, or the path of a corpus."""

Array: TypeAlias = NDArray[Any] | Any
"""A NumPy array; or, if an input lay on a GPU, a tensor of that input's library."""
