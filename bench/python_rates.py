"""Each workload from Python, beside the program's own rate. Prints a Markdown table."""

import argparse
import json
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

import infogeo
import numpy as np

PROGRAM = Path(infogeo.__file__).parent / "bin" / "infogeo"
PLACE: dict[str, Any] = {"device": "cpu", "threads": 1}


@dataclass
class Workload:
    name: str
    line: str
    call: Callable[[], Any]
    stored: Callable[[Any], Any]
    """The program's result, given its JSON."""


def program(line: str) -> Any:
    flags = ["--device", "cpu", "--threads", "1", "--json", "--quiet", "--overwrite"]
    command = [str(PROGRAM), *line.split(), *flags]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def workloads() -> list[Workload]:
    infogeo.run("corpus generate", output="corpus.h5", documents=50_000)
    counts, _ = infogeo.load_corpus("corpus.h5")
    matrices = infogeo.run("spd generate", size=16, count=50_000, output=infogeo.IN_MEMORY)["result"]
    rows = np.random.default_rng(0).standard_normal((40_000, 1024), dtype=np.float32)
    np.save("matrices.npy", matrices)
    np.save("rows.npy", rows)
    lda, network = infogeo.LDA(**PLACE), infogeo.Network(epochs=1, **PLACE)
    labels = rows[:, :10].argmax(axis=1)
    np.save("labels.npy", labels)
    return [
        Workload(
            "LDA, 50,000 documents",
            "lda train corpus.h5 -o out.h5",
            lambda: lda.fit(counts).components_,
            lambda _: infogeo.read("out.h5")["lambda"],
        ),
        Workload(
            "Logarithms, 50,000 of 16 × 16",
            "spd log matrices.npy -o out.npy",
            lambda: infogeo.spd.logm(matrices, **PLACE),
            lambda _: np.load("out.npy"),
        ),
        Workload(
            "xNES, d = 300",
            "nes minimize --objective rosenbrock --dim 300 --method xnes --steps 2000",
            lambda: infogeo.minimize("rosenbrock", dim=300, method="xnes", steps=2000, **PLACE).x,
            lambda report: report["best_x"],
        ),
        Workload(
            "Fisher factors, 40,000 × 1,024",
            "net assemble rows.npy rows.npy --no-spectra -o out.h5",
            lambda: infogeo.fisher(rows, rows, no_spectra=True, **PLACE)[0]["input_factor"],
            lambda _: infogeo.read("out.h5")["layers/0/input_factor"],
        ),
        Workload(
            "K-FAC, one epoch of those rows",
            "net train --features rows.npy --labels labels.npy --epochs 1 -o out.h5",
            lambda: network.fit(rows, labels).weights_[0],
            lambda _: infogeo.read("out.h5")["layers/0/weights"],
        ),
    ]


def measure(workload: Workload, rounds: int) -> str:
    of_process, of_work = [], []
    for _ in range(rounds):
        start = time.perf_counter()
        report = program(workload.line)
        middle = time.perf_counter()
        result = workload.call()
        seconds = time.perf_counter() - middle
        of_process.append((middle - start) / seconds)
        of_work.append(report["seconds"] / seconds)
    same = "yes" if np.array_equal(result, workload.stored(report)) else "NO"
    return f"| {workload.name} | {median(of_process):.0%} | {median(of_work):.0%} | {same} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--rounds", type=int, default=5, help="pairs of runs to take the median of (default: 5)"
    )
    rounds = parser.parse_args().rounds
    print("| Workload | Of the program's rate | Of the rate that it reports | Same bits |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for workload in workloads():
            print(measure(workload, rounds), flush=True)


if __name__ == "__main__":
    main()
