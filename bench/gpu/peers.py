"""Times PyTorch, CuPy or JAX on the headline shapes. It runs in the folder where ours.py left its corpora."""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import workloads
from libraries import LIBRARIES, Array, NumPy, open_library, random_spd
from shapes import Factors, Kfac, MatrixFunction, Shape, Topics, add_record, headline_shapes
from workloads import Step


def seconds_of(library: NumPy, step: Step) -> float:
    """After a step to warm up, the best mean of rounds that queue steps without waiting."""

    def mean_of(steps: int) -> float:
        start = time.perf_counter()
        for _ in range(steps):
            result = step()
        library.wait(result)
        return (time.perf_counter() - start) / steps

    mean_of(1)
    one = mean_of(1)
    return one if one > 0.1 else min(one, *(mean_of(min(int(0.05 / one) + 1, 100)) for _ in range(2)))


def matrices_per_second(library: NumPy, shape: MatrixFunction, method: Callable[[Array], Step]) -> float:
    """The best over batches up to infogeo's. It stops growing them if they are slow, or are refused."""
    largest = (2**25 if shape.n <= 32 else 2**23) // shape.n**2 if library.on_gpu else 256
    best = 0.0
    for count in (largest // 128, largest // 8, largest):
        matrices = random_spd(count, shape.n, np.float64 if shape.precision == "f64" else np.float32)
        try:
            seconds = seconds_of(library, method(library.array(matrices)))
        except Exception:
            if best == 0:
                raise
            break
        best = max(best, count / seconds)
        if seconds > 0.04:
            break
    return best


def items_per_second(library: NumPy, shape: Shape) -> float:
    library.allow_tf32(isinstance(shape, Factors | Kfac))
    if isinstance(shape, Topics):
        from infogeo import load_corpus

        batch = load_corpus(shape.corpus)[0][: shape.batch]
        return shape.batch / seconds_of(library, workloads.lda(library, batch, shape.topics))
    if isinstance(shape, MatrixFunction):
        methods = [partial(workloads.matrix_function, library, shape.function)]
        if shape.function == "exp" and library.has_batched_expm:
            methods.append(partial(workloads.exponential_by_products, library))
        return max(matrices_per_second(library, shape, method) for method in methods)
    if isinstance(shape, Factors):
        return shape.batch / seconds_of(library, workloads.factors(library, shape.width, shape.batch))
    if isinstance(shape, Kfac):
        return shape.refresh / seconds_of(
            library, workloads.kfac(library, shape.widths, shape.batch, shape.refresh)
        )
    return shape.population / seconds_of(library, workloads.xnes(library, shape.dimension, shape.population))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="gets a line of JSON for each figure")
    parser.add_argument("library", choices=LIBRARIES)
    parser.add_argument("--seconds", type=float, default=600, help="after which no shape is begun")
    parser.add_argument("--rehearsal", action="store_true", help="small shapes, on the CPU")
    options = parser.parse_args()
    end = time.monotonic() + options.seconds
    library = open_library(options.library, on_gpu=not options.rehearsal)
    tool = f"{library.name} {library.version.partition('+')[0]}"
    status = 0
    for shape in headline_shapes(options.rehearsal):
        record = partial(add_record, options.results, shape=shape.title, tool=tool)
        if time.monotonic() > end:
            record(missing="no time was left")
            continue
        try:
            record(per_second=items_per_second(library, shape))
        except Exception as error:  # each library has its own, and the other shapes are still wanted
            record(missing=f"{type(error).__name__}: {error}"[:300])
            status = 1
    return status


if __name__ == "__main__":
    raise SystemExit(main())
