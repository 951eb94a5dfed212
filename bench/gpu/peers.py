"""Times PyTorch, CuPy or JAX on the headline shapes. It runs in the folder where ours.py left its corpora."""

import argparse
import time
from collections.abc import Callable, Iterator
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


def matrix_rates(library: NumPy, shape: MatrixFunction, method: Callable[[Array], Step]) -> Iterator[float]:
    """On ever larger batches, up to infogeo's, until they are slow or are refused."""
    largest = (2**25 if shape.n <= 32 else 2**23) // shape.n**2 if library.on_gpu else 256
    # cuSOLVER's batched eigensolver is reported to refuse batches much above 16,384.
    for count in sorted({min(largest // 32, 4096), min(largest // 4, 16384), largest // 4, largest}):
        matrices = random_spd(count, shape.n, np.float64 if shape.precision == "f64" else np.float32)
        try:
            seconds = seconds_of(library, method(library.array(matrices)))
        except Exception as error:
            print(f"{shape.title}, a batch of {count}: {error}"[:300])
            return
        yield count / seconds
        if seconds > 0.04:
            return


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
        return max(rate for method in methods for rate in matrix_rates(library, shape, method))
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
    parser.add_argument("--rehearsal", action="store_true", help="small shapes, on the CPU")
    options = parser.parse_args()
    library = open_library(options.library, on_gpu=not options.rehearsal)
    tool = f"{library.name} {library.version.partition('+')[0]}"
    status = 0
    add_record(options.results, peer=tool)  # so that the tables can say which shapes it did not reach
    shapes = headline_shapes(options.rehearsal)
    if options.library == "jax":  # it compiles LDA for each length of document, which may take all its time
        shapes.sort(key=lambda shape: isinstance(shape, Topics))
    for shape in shapes:
        record = partial(add_record, options.results, shape=shape.title, tool=tool)
        try:
            record(per_second=items_per_second(library, shape))
        except Exception as error:  # each library has its own, and the other shapes are still wanted
            record(missing=f"{type(error).__name__}: {error}"[:300])
            status = 1
    return status


if __name__ == "__main__":
    raise SystemExit(main())
