"""Gives infogeo the tensors of PyTorch, CuPy or JAX, and checks what comes back against NumPy."""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import workloads
from libraries import LIBRARIES, Array, CuPy, NumPy, PyTorch, open_library, random_spd
from numpy.testing import assert_allclose, assert_array_equal
from peers import seconds_of
from shapes import MatrixFunction, add_record


def logarithms(matrices: Array) -> Array:
    return workloads.matrix_function(NumPy(), "log", matrices.astype(np.float64))()


def check(library: NumPy) -> None:
    from infogeo import fisher, spd

    count = 3000 if library.on_gpu else 4
    for n, dtype, tolerance in ((3, np.float32, 1e-4), (8, np.float64, 1e-11), (40, np.float64, 1e-11)):
        matrices = random_spd(count, n, dtype)
        tensor = library.array(matrices / 2) * 2  # still queued on the library's stream
        result = spd.logm(tensor, device="cuda")
        assert not library.on_gpu or type(result) is type(tensor), f"the result is a {type(result)}"
        assert library.to_numpy(result).dtype == dtype
        assert_allclose(library.to_numpy(result), logarithms(matrices), atol=tolerance)
        assert_array_equal(library.to_numpy(tensor), matrices)
        strided = spd.logm(tensor[::2], device="cuda")
        assert_array_equal(library.to_numpy(strided), library.to_numpy(result)[::2])
        print(f"logm agrees with NumPy at n = {n}")

    matrices = random_spd(count, 4, np.float64)
    mean = library.to_numpy(spd.mean(library.array(matrices), metric="log-euclidean", device="cuda"))
    assert_allclose(logarithms(mean[None])[0], logarithms(matrices).mean(0), atol=1e-11)
    rows = matrices.reshape(-1, 4)
    layer = fisher(library.array(rows), library.array(rows[:, :2].copy()), device="cuda")[0]
    assert_allclose(layer["output_factor"], (rows.T @ rows)[:2, :2] / len(rows), rtol=1e-4, atol=1e-6)
    print("The mean and the Fisher factors agree with NumPy")


def check_side_stream(library: NumPy) -> None:
    """With no settings a call is queued on the current stream, behind the work that makes its input."""
    from infogeo import spd

    cuda = library.xp.cuda
    matrices = random_spd(300_000, 4, np.float64)
    halves = library.array(matrices / 2)
    library.wait(halves)
    side = cuda.Stream() if isinstance(library, PyTorch) else cuda.Stream(non_blocking=True)
    with cuda.stream(side) if isinstance(library, PyTorch) else side:
        result = library.to_numpy(spd.logm(halves * 2))
    assert_allclose(result, logarithms(matrices), atol=1e-11)
    print("logm follows the current stream")


def time_calls(library: NumPy, results: Path) -> None:
    """What a user gets, which the host's share of a call may hold far below the kernel's rate."""
    from infogeo import spd

    logm = spd.logm if library.on_gpu else partial(spd.logm, device="cpu")  # the emulator is never timed
    for shape, dtype in (
        (MatrixFunction("log", "f32", 3), np.float32),
        (MatrixFunction("log", "f64", 32), np.float64),
    ):
        count = 2**25 // shape.n**2 if library.on_gpu else 8
        tensor = library.array(random_spd(count, shape.n, dtype))
        seconds = seconds_of(library, partial(logm, tensor))
        add_record(results, shape=shape.title, tensors=library.name, per_second=count / seconds)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="gets a line of JSON for each figure")
    parser.add_argument("library", choices=LIBRARIES)
    parser.add_argument("--rehearsal", action="store_true", help="small tensors, in the host's memory")
    options = parser.parse_args()
    library = open_library(options.library, on_gpu=not options.rehearsal)
    check(library)
    if library.on_gpu and isinstance(library, PyTorch | CuPy):
        check_side_stream(library)
    time_calls(library, options.results)
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
