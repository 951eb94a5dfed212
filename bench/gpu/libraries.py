"""PyTorch, CuPy and JAX behind one face, so that each workload is written once for all."""

import importlib
import os
from collections.abc import Callable
from typing import Any

import numpy as np

Array = Any


class NumPy:
    """CuPy has the same functions, so this one rehearses it."""

    name = "NumPy"

    def __init__(self, on_gpu: bool = False) -> None:
        self.on_gpu = on_gpu
        self.xp: Any = np
        self.scipy = "scipy"
        self.version: str = np.__version__

    def array(self, values: Array) -> Array:
        return self.xp.asarray(values)

    def to_numpy(self, array: Array) -> Array:
        return np.asarray(array)

    def wait(self, result: object) -> None:
        pass

    def compile(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return function

    def repeat(self, times: int, function: Callable[[Array], Array], state: Array) -> Array:
        for _ in range(times):
            state = function(state)
        return state

    def allow_tf32(self, allowed: bool) -> None:
        pass

    def normal(self, *shape: int) -> Array:
        return self.xp.random.standard_normal(shape)

    def digamma(self, x: Array) -> Array:
        return importlib.import_module(f"{self.scipy}.special").digamma(x)

    def expm(self, matrix: Array) -> Array:
        return importlib.import_module(f"{self.scipy}.linalg").expm(matrix)

    def add_rows(self, table: Array, places: Array, rows: Array) -> Array:
        self.xp.add.at(table, places, rows)
        return table

    @property
    def has_batched_expm(self) -> bool:
        return True


class CuPy(NumPy):
    name = "CuPy"

    def __init__(self, on_gpu: bool) -> None:
        super().__init__(on_gpu)
        self.xp = importlib.import_module("cupy")
        self.scipy = "cupyx.scipy"
        self.version = self.xp.__version__

    def to_numpy(self, array: Array) -> Array:
        return self.xp.asnumpy(array)

    def wait(self, result: object) -> None:
        self.xp.cuda.Device().synchronize()

    @property
    def has_batched_expm(self) -> bool:
        return False


class PyTorch(NumPy):
    name = "PyTorch"

    def __init__(self, on_gpu: bool) -> None:
        super().__init__(on_gpu)
        self.xp = importlib.import_module("torch")
        self.version = self.xp.__version__
        self.device = "cuda" if on_gpu else "cpu"
        if on_gpu and not self.xp.cuda.is_available():
            raise ImportError("this PyTorch cannot use the GPU")

    def array(self, values: Array) -> Array:
        return self.xp.as_tensor(values, device=self.device)

    def to_numpy(self, array: Array) -> Array:
        return self.xp.as_tensor(array).cpu().numpy()

    def wait(self, result: object) -> None:
        if self.on_gpu:
            self.xp.cuda.synchronize()

    def allow_tf32(self, allowed: bool) -> None:
        self.xp.set_float32_matmul_precision("high" if allowed else "highest")

    def normal(self, *shape: int) -> Array:
        return self.xp.randn(shape, dtype=self.xp.float64, device=self.device)

    def digamma(self, x: Array) -> Array:
        return self.xp.digamma(x)

    def expm(self, matrix: Array) -> Array:
        return self.xp.linalg.matrix_exp(matrix)

    def add_rows(self, table: Array, places: Array, rows: Array) -> Array:
        return table.index_add_(0, places, rows)


class Jax(NumPy):
    name = "JAX"

    def __init__(self, on_gpu: bool) -> None:
        super().__init__(on_gpu)
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # it would take most of the GPU's memory
        self.jax = importlib.import_module("jax")
        self.jax.config.update("jax_enable_x64", True)
        self.xp = importlib.import_module("jax.numpy")
        self.scipy = "jax.scipy"
        self.version = self.jax.__version__
        self.key = self.jax.random.key(0)
        if on_gpu and self.jax.default_backend() != "gpu":
            raise ImportError("this JAX cannot use the GPU")

    def wait(self, result: object) -> None:
        self.jax.block_until_ready(result)

    def compile(self, function: Callable[..., Any]) -> Callable[..., Any]:
        compiled: Callable[..., Any] = self.jax.jit(function)
        return compiled

    def repeat(self, times: int, function: Callable[[Array], Array], state: Array) -> Array:
        return self.jax.lax.fori_loop(0, times, lambda _, before: function(before), state)

    def allow_tf32(self, allowed: bool) -> None:
        self.jax.config.update("jax_default_matmul_precision", "tensorfloat32" if allowed else "highest")

    def normal(self, *shape: int) -> Array:
        self.key, key = self.jax.random.split(self.key)
        return self.jax.random.normal(key, shape)

    def add_rows(self, table: Array, places: Array, rows: Array) -> Array:
        return table.at[places].add(rows)


LIBRARIES: dict[str, type[NumPy]] = {"torch": PyTorch, "cupy": CuPy, "jax": Jax, "numpy": NumPy}
ABSENT = 77  # the exit status that gpu-check takes for a skip


def open_library(name: str, on_gpu: bool) -> NumPy:
    try:
        return LIBRARIES[name](on_gpu)
    except ImportError as error:
        print(error)
        raise SystemExit(ABSENT) from None


def random_spd(count: int, n: int, dtype: type) -> Array:
    """Wishart matrices, of which the later ones repeat the first."""
    signals = np.random.default_rng(0).normal(size=(min(count, max(2**18 // n**2, 1)), n, 2 * n + 4))
    matrices = signals @ signals.swapaxes(1, 2) / signals.shape[2]
    return np.resize(matrices.astype(dtype), (count, n, n))
