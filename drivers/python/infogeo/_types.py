"""The types of the array functions."""

import os
from typing import Any, Protocol, TypeAlias

import numpy as np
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

Floats: TypeAlias = NDArray[np.floating[Any]]
"""A NumPy array of float32 or float64."""

Labels: TypeAlias = NDArray[Any]
"""Numbers or texts, of the type that the caller's labels had."""

Seed: TypeAlias = "int | np.integer[Any] | np.random.RandomState | None"
"""What scikit-learn takes as a `random_state`."""

Array: TypeAlias = NDArray[Any] | Any
"""A NumPy array; or, if an input lay on a GPU, a tensor of that input's library."""
