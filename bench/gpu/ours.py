"""Times infogeo, cuBLAS and cuSOLVER on the headline shapes, and measures the card's ceilings.

It runs in a scratch folder, where it leaves the corpora for peers.py, and needs no package.
"""

import argparse
import json
import random
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

from shapes import Factors, Kfac, MatrixFunction, Record, Search, Shape, Topics, add_record, headline_shapes


def output_of(*command: object) -> Any:
    return json.loads(subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE).stdout)


def benchmarks(program: str, pattern: str) -> Iterator[Record]:
    """The runs of a Google Benchmark program whose results were right. It then raises for any others."""
    flags = (f"--benchmark_filter={pattern}", "--benchmark_format=json", "--benchmark_min_time=0.1")
    runs = json.loads(subprocess.run([program, *flags], check=False, stdout=subprocess.PIPE).stdout)[
        "benchmarks"
    ]
    yield from (run for run in runs if not run.get("error_occurred"))
    if failed := [f"{run['name']}: {run['error_message']}" for run in runs if run.get("error_occurred")]:
        raise RuntimeError("; ".join(failed))


def save_npy(path: str, values: bytes, shape: tuple[int, ...]) -> None:
    header = str({"descr": "|u1", "fortran_order": False, "shape": shape}).ljust(117) + "\n"
    Path(path).write_bytes(b"\x93NUMPY\x01\x00\x76\x00" + header.encode() + values)


class Timer:
    """Each shape's method gives its items a second, and the operations and bytes that an item needs."""

    def __init__(self, results: Path, rehearsal: bool) -> None:
        self.results = results
        self.rehearsal = rehearsal
        self.device = "cpu" if rehearsal else "cuda"  # the emulator is never timed

    def infogeo(self, *arguments: object) -> Any:
        return output_of("infogeo", *arguments, "--device", self.device, "--quiet", "--json")

    def bench(self, workload: str, *flags: object) -> Record:
        figures = self.infogeo("bench", "--workload", workload, *flags)["workloads"][workload]
        rate, flops, moved = (figures[f"{name}_per_second"] for name in ("items", "flops", "bytes"))
        return {"per_second": rate, "flops": flops / rate, "bytes": moved / rate}

    def node(self) -> None:
        survey = output_of("infogeo", "doctor", "--device=cuda", "--json", "--quiet")
        card = survey["by_rank"][0]["gpu"].partition("(")[2].removesuffix(")")
        versions = {name: text.split()[0] for name, text in survey["versions"].items() if text}
        add_record(self.results, card=card, rehearsal=self.rehearsal, versions=versions)
        ceilings = self.infogeo("bench", "--workload=fisher", "--width=8", "--steps=1")["ceilings"]
        for name, key in (("f32", "f32_flops"), ("f64", "f64_flops"), ("memory", "memory_bytes")):
            add_record(self.results, ceiling=name, per_second=ceilings[f"{key}_per_second"])

    def tensor_cores(self) -> None:
        for run in benchmarks("library_bench", "^cublas/(sgemm_tf32|dgemm)/"):
            name = "tf32 tensor" if "tf32" in run["name"] else "f64 tensor"
            add_record(self.results, ceiling=name, per_second=run["flops"])

    def topics(self, shape: Topics) -> Record:
        size = ("--terms", shape.terms, "--length", shape.length, "--length-spread", shape.spread)
        documents = ("--documents", 8 * shape.batch, "--topics", shape.topics)
        self.infogeo("corpus", "generate", "-o", shape.corpus, "--overwrite", *size, *documents)
        steps = ("--batch", shape.batch, "--steps", shape.steps, "--rounds", 1 if shape.topics > 500 else 3)
        figures = self.bench("lda", "--corpus", shape.corpus, "--topics", shape.topics, *steps)
        return figures | {"items": "documents", "arithmetic": "f32"}

    def sampler(self, topics: int) -> None:
        """No library has one to compare with."""
        size = (
            ("--terms=50", "--batch=64", "--steps=1")
            if self.rehearsal
            else ("--terms=100000", "--length=300")
        )
        figures = self.bench("lda", "--method=gibbs", "--topics", topics, "--rounds=1", *size)
        title = f"LDA by the sampler, K = {topics:,}"
        add_record(self.results, shape=title, tool="infogeo", items="tokens", arithmetic="f32", **figures)

    def matrices(self, shape: MatrixFunction) -> Record:
        name = f"^{self.device}/spd_{shape.function}_{shape.precision}/n:{shape.n}/"
        in_doubles = shape.precision == "f64"
        return {
            "per_second": next(benchmarks("kernel_bench", name))["items_per_second"],
            "flops": 10 * shape.n**3,
            "bytes": 2 * shape.n**2 * (8 if in_doubles else 4),
            "items": "matrices",
            "arithmetic": "f64 tensor" if in_doubles else "f32",
        }

    def factors(self, shape: Factors) -> Record:
        figures = self.bench("fisher", "--width", shape.width, "--batch", shape.batch)
        return figures | {"items": "examples", "arithmetic": "tf32 tensor"}

    def kfac(self, shape: Kfac) -> Record:
        """The difference of two runs leaves out the whitening, and the loading of cuBLAS."""
        rows, draw = 40 * shape.batch, random.Random(0)
        save_npy("x.npy", draw.randbytes(rows * shape.widths[0]), (rows, shape.widths[0]))
        save_npy("y.npy", bytes(draw.randrange(shape.widths[-1]) for _ in range(rows)), (rows,))
        hidden = ",".join(map(str, shape.widths[1:-1]))
        flags = ("--features=x.npy", "--labels=y.npy", "-o", "net.h5", "--overwrite", "--hidden", hidden)
        flags_of_rule = ("--optimizer=kfac", "--batch", shape.batch, "--refresh", shape.refresh)
        runs = [self.infogeo("net", "train", *flags, *flags_of_rule, "--epochs", n) for n in (1, 1, 101)]
        weights = sum((inputs + 1) * outputs for inputs, outputs in pairwise(shape.widths))
        first_layer = (shape.widths[0] + 1) * shape.widths[1]
        return {
            "per_second": (runs[2]["steps"] - runs[1]["steps"]) / (runs[2]["seconds"] - runs[1]["seconds"]),
            "flops": shape.batch * (6 * weights - 2 * first_layer),  # the passes alone
            "bytes": 4 * (shape.batch * shape.widths[0] + 2 * weights),
            "items": "steps",
            "arithmetic": "tf32 tensor",
        }

    def search(self, shape: Search) -> Record:
        d, population = shape.dimension, shape.population
        figures = self.bench("nes", "--dim", d, "--batch", population, "--steps=20", "--rounds=3")
        needed = 16 * d + 24 * d * d / population  # a candidate's two trips, and the shape matrix's three
        return figures | {"bytes": needed, "items": "evaluations", "arithmetic": "f64 tensor"}

    def shape(self, shape: Shape) -> None:
        methods: dict[type, Callable[[Any], Record]] = {
            Topics: self.topics,
            MatrixFunction: self.matrices,
            Factors: self.factors,
            Kfac: self.kfac,
            Search: self.search,
        }
        add_record(self.results, shape=shape.title, tool="infogeo", **methods[type(shape)](shape))

    def libraries(self, shapes: list[Shape]) -> None:
        """An eigensolver and a product stand for both log and exp."""
        for run in benchmarks("library_bench", "^cublas/ssyrk_pair|^cusolver/.*/n:(3|8|16|32|64|128)/"):
            for shape in shapes:
                if isinstance(shape, Factors) and "ssyrk" in run["name"]:
                    rate = run["flops"] / (2 * shape.width * (shape.width + 1))
                    add_record(self.results, shape=shape.title, tool="cuBLAS", per_second=rate)
                elif isinstance(shape, MatrixFunction) and f"_{shape.precision}/n:{shape.n}/" in run["name"]:
                    add_record(
                        self.results, shape=shape.title, tool="cuSOLVER", per_second=run["items_per_second"]
                    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="gets a line of JSON for each figure")
    parser.add_argument("--rehearsal", action="store_true", help="small shapes, on the CPU")
    options = parser.parse_args()
    timer = Timer(options.results, options.rehearsal)
    shapes = headline_shapes(options.rehearsal)
    timings: list[Callable[[], None]] = [timer.node, timer.tensor_cores]
    timings += [partial(timer.shape, shape) for shape in shapes] + [partial(timer.libraries, shapes)]
    timings += [partial(timer.sampler, topics) for topics in ((8,) if options.rehearsal else (100, 1000))]
    status = 0
    for timing in timings:
        try:
            timing()
        except (subprocess.CalledProcessError, RuntimeError, ValueError) as error:
            print(f"Failed: {error}", flush=True)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
