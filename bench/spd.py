"""SPD geometry beside pyRiemann and Eigen, on one thread. Prints Markdown tables."""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pyriemann.geometry import base, distance, geodesic, mean, tangentspace

Array = NDArray[np.float64]
SECONDS = 0.3


def infogeo(*arguments: object) -> Any:
    command = ["infogeo", *arguments, "--device", "cpu", "--threads", 1, "--overwrite", "--quiet", "--json"]
    return json.loads(subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE).stdout)


def result_of(work: Path, *arguments: object) -> Array:
    infogeo(*arguments, "-o", work / "result.npy")
    result: Array = np.load(work / "result.npy")
    return result


def planted(work: Path, n: int, count: int) -> Array:
    """The very matrices that kernel_bench and eigen_bench make."""
    return result_of(work, "spd", "generate", "--size", n, "--count", count)


def program_rate(program: str, case: str) -> float:
    flags = [f"--benchmark_filter=^{case}/", f"--benchmark_min_time={SECONDS}", "--benchmark_format=json"]
    report = subprocess.run([program, *flags], check=True, stdout=subprocess.PIPE).stdout
    (figures,) = json.loads(report)["benchmarks"]
    return float(figures["items_per_second"])


def seconds_of(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def python_rate(call: Callable[[], object], items: int) -> float:
    call()
    times = [seconds_of(call)]
    while sum(times) < SECONDS:
        times.append(seconds_of(call))
    return items / statistics.mean(times)


def print_race(name: str, rounds: int, ours: Callable[[], float], *peers: Callable[[], float]) -> None:
    """The tools take turns, so that a busy spell of the machine falls on all of them."""
    rates = np.array([[measure() for measure in (ours, *peers)] for _ in range(rounds)])
    ratios = (rates[:, :1] / rates[:, 1:]).T
    cells = [f"{np.median(ratio):.2f} ({ratio.min():.2f} to {ratio.max():.2f})" for ratio in ratios]
    print(f"| {name} | {np.median(rates[:, 0]):,.0f} | {' | '.join(cells)} |", flush=True)


def speed(work: Path, options: argparse.Namespace) -> None:
    print("| Function | Matrices/s | Times pyRiemann | Times Eigen |\n|---|---|---|---|")
    for n in options.sizes:
        matrices = planted(work, n, max(2**18 // n**2 // 32 * 32, 2 if n > 128 else 32))
        for name, peer, inputs in (("log", base.logm, matrices), ("exp", base.expm, base.logm(matrices))):
            print_race(
                f"{name}, n = {n}",
                options.rounds,
                partial(program_rate, "kernel_bench", f"cpu/spd_{name}_f64/n:{n}"),
                partial(python_rate, partial(peer, inputs), len(inputs)),
                partial(program_rate, "eigen_bench", f"eigen/spd_{name}_f64/n:{n}"),
            )
    print("\n| Pairwise affine | Distances/s | Times pyRiemann |\n|---|---|---|")
    for n, rows in ((5, 32), (22, 4)):
        points = planted(work, n, 1000)
        pairwise = partial(distance.pairwise_distance, points[:rows], points[rows:], metric="riemann")
        print_race(
            f"n = {n}",
            options.rounds,
            partial(program_rate, "kernel_bench", f"cpu/spd_pairwise_affine_f64/n:{n}"),
            partial(python_rate, pairwise, rows * (1000 - rows)),
        )


def synced_copy(source: Path, target: Path) -> None:
    shutil.copyfile(source, target)
    with target.open("rb") as file:
        os.fsync(file.fileno())


def large_file(work: Path, options: argparse.Namespace) -> None:
    print(
        "| spd log | Matrices/s | Share of the kernel's rate | Share of a synced copy's |\n|---|---|---|---|"
    )
    for n, suffix in ((3, "h5"), (3, "npy"), (16, "h5")):
        count = int(options.gigabytes * 1e9) // (8 * n * n)
        source, target = work / f"in.{suffix}", work / f"out.{suffix}"
        infogeo("spd", "generate", "--size", n, "--count", count, "-o", source)

        def rate(call: Callable[[], object], items: int = count, made: Path = target) -> float:
            seconds = seconds_of(call)
            made.unlink()
            return items / seconds

        print_race(
            f"n = {n}, .{suffix}",
            options.rounds,
            partial(rate, partial(infogeo, "spd", "log", source, "-o", target)),
            partial(program_rate, "kernel_bench", f"cpu/spd_log_f64/n:{n}"),
            partial(rate, partial(synced_copy, source, target)),
        )
        source.unlink()


def agreement(work: Path, _: argparse.Namespace) -> None:
    points = planted(work, 6, 40)
    a, b = points[:20], points[20:]
    files = [work / "a.npy", work / "b.npy"]
    np.save(files[0], a)
    np.save(files[1], b)
    print(
        "| Relative difference from pyRiemann | distance | geodesic | mean | tangent |\n|---|---|---|---|---|"
    )
    for ours, theirs in (
        ("affine", "riemann"),
        ("log-euclidean", "logeuclid"),
        ("wasserstein", "wasserstein"),
    ):
        tight = {} if theirs == "logeuclid" else {"tol": 1e-13, "maxiter": 500}
        centre = getattr(mean, f"mean_{theirs}")(a, **tight)
        cases = [
            (["distance", *files, "--pairwise"], distance.pairwise_distance(a, b, metric=theirs)),
            (["geodesic", *files, "--at", 0.3], geodesic.geodesic(a, b, 0.3, metric=theirs)),
            (["mean", files[0]], centre),
            (["tangent", files[0]], tangentspace.tangent_space(a, centre, metric=theirs)),
        ]
        gaps = [
            np.linalg.norm(result_of(work, "manifold", *command, "--on", "spd", "--metric", ours) - expected)
            / np.linalg.norm(expected)
            for command, expected in cases
        ]
        print(f"| {ours} | {' | '.join(f'{gap:.0e}' for gap in gaps)} |")


def main() -> None:
    jobs = {"speed": speed, "file": large_file, "agreement": agreement}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("job", choices=jobs)
    parser.add_argument("--rounds", type=int, default=5, help="turns of each tool")
    sizes = [3, 5, 8, 16, 32, 64, 128, 512]
    parser.add_argument(
        "--sizes", type=int, nargs="+", choices=sizes, default=sizes, help="speed: rows of a matrix"
    )
    parser.add_argument("--gigabytes", type=float, default=2, help="file: its size, under $TMPDIR")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        jobs[options.job](Path(folder), options)


if __name__ == "__main__":
    main()
