"""Evolution strategies beside pagmo and pycma, on one thread. Prints Markdown tables."""

import argparse
import json
import math
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

from nes_peers import PROBLEMS, bbob_hits, pagmo_xnes, peer_evaluations, pycma, seconds_per_generation

MPIRUN = Path(__file__).resolve().parent.parent / "jobs" / "mpirun-here.sh"


def minimize(*flags: object, ranks: int = 1) -> Any:
    launcher = [] if ranks == 1 else [MPIRUN, "-n", ranks]
    command = [
        *launcher,
        "infogeo",
        "nes",
        "minimize",
        *flags,
        "--device",
        "cpu",
        "--threads",
        1,
        "-q",
        "--json",
    ]
    return json.loads(subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE).stdout)


def evaluations_to_target(*flags: object) -> float:
    report = minimize(*flags)
    return float(report["evaluations"]) if report["stop_reason"] == "target" else math.inf


def evaluations(options: argparse.Namespace) -> None:
    print("| Method | d | Function | Median evaluations | The peer's | Ratio |\n|---|---|---|---|---|---|")
    for method, peer, d in (("xnes", pagmo_xnes, 10), ("path-xnes", pycma, 10), ("path-xnes", pycma, 40)):
        seeds = range(1, 1 + (options.seeds if d == 10 else options.seeds // 4))
        for name in PROBLEMS:
            flags = ["--method", method, "--objective", name, "--dim", d, "--target", 1e-8]
            ours = statistics.median(evaluations_to_target(*flags, "--seed", seed) for seed in seeds)
            theirs = statistics.median(peer_evaluations(peer, name, d, seed) for seed in seeds)
            print(
                f"| {method} | {d} | {name} | {ours:,.0f} | {theirs:,.0f} | {ours / theirs:.2f} |", flush=True
            )


def generation_time(options: argparse.Namespace) -> None:
    print("| d | Microseconds a generation | pagmo's | Speed |\n|---|---|---|---|")
    for d, steps in ((10, 1000), (100, 1000), (1000, 100)):
        ours, theirs = [], []
        for _ in range(options.rounds):
            report = minimize("--method", "xnes", "--objective", "sphere", "--dim", d, "--steps", steps)
            ours.append(1e6 * report["seconds"] / report["generations"])
            theirs.append(1e6 * seconds_per_generation(pagmo_xnes, d))
        speed = statistics.median(slow / fast for slow, fast in zip(theirs, ours, strict=True))
        print(
            f"| {d} | {statistics.median(ours):,.0f} | {statistics.median(theirs):,.0f} | {speed:.1f} |",
            flush=True,
        )


def scaling(options: argparse.Namespace) -> None:
    sleeper = Path(__file__).resolve().parent / "nes_sleeper.py"
    flags = [
        "--command",
        f"'{sys.executable}' -S '{sleeper}'",
        "--dim",
        4,
        "--population",
        256,
        "--workers",
        1,
        "--steps",
        16,
    ]
    gains = [
        minimize(*flags)["seconds"] / minimize(*flags, ranks=8)["seconds"] for _ in range(options.rounds)
    ]
    print(f"8 ranks against 1: {statistics.median(gains):.2f} ({min(gains):.2f} to {max(gains):.2f})")


def bbob(options: argparse.Namespace) -> None:
    d, budget = 10, 1_000_000
    hits: dict[str, list[float]] = {"infogeo": [], "pycma": []}
    print("| f | Solved | By pycma | Median evaluations | pycma's |\n|---|---|---|---|---|")
    for function in range(1, 25):
        for instance in range(1, 1 + options.instances):
            flags = ["--objective", f"bbob:{function}:{instance}", "--dim", d, "--seed", instance]
            target = minimize(*flags, "--steps", 0)["optimum"] + 1e-8
            hits["infogeo"].append(
                evaluations_to_target(
                    *flags, f"--target={target}", "--restarts", 1000, "--max-evaluations", budget
                )
            )
            hits["pycma"].append(math.inf if options.alone else bbob_hits(function, instance, d, budget))
        solved = [
            [count for count in counts[-options.instances :] if count <= budget] for counts in hits.values()
        ]
        medians = [f"{statistics.median(counts):,.0f}" if counts else "" for counts in solved]
        print(f"| {function} | {len(solved[0])} | {len(solved[1])} | {' | '.join(medians)} |", flush=True)
    print(
        "| All | "
        + " | ".join(str(sum(count <= budget for count in counts)) for counts in hits.values())
        + " | | |"
    )
    if options.plot:
        plot_ecdf(hits, budget, options.plot)


def plot_ecdf(hits: dict[str, list[float]], budget: int, path: Path) -> None:
    from figures import save
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6, 3.5), layout="constrained")
    axes = figure.subplots()
    for name, counts in hits.items():
        solved = sorted(count for count in counts if count <= budget)
        shares = [k / len(counts) for k in range(len(solved) + 1)]
        axes.step([100, *solved, budget], [*shares, shares[-1]], where="post", label=name)
    axes.set(xscale="log", ylim=(0, 1), xlabel="Evaluations", ylabel="Share of BBOB problems solved, d = 10")
    axes.legend(loc="upper left")
    save(figure, path)


def main() -> None:
    jobs = {"evaluations": evaluations, "time": generation_time, "scaling": scaling, "bbob": bbob}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("job", choices=jobs)
    parser.add_argument("--seeds", type=int, default=31, help="evaluations: at d = 10; d = 40 gets a quarter")
    parser.add_argument("--rounds", type=int, default=3, help="time, scaling: turns of each")
    parser.add_argument(
        "--instances", type=int, default=5, help="bbob: of each function; pycma takes minutes for each"
    )
    parser.add_argument("--alone", action="store_true", help="bbob: leave pycma out")
    parser.add_argument("--plot", type=Path, help="bbob: write the distribution of evaluations as SVG")
    options = parser.parse_args()
    jobs[options.job](options)


if __name__ == "__main__":
    main()
