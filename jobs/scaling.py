"""Plot a scaling sweep, or predict one from a single benchmark.

It uses the standard library alone and writes its SVG by hand, because clusters often have no way to install
a plotting package.
"""

from __future__ import annotations  # clusters have old Pythons

import argparse
import html
import json
import math
import sys
from dataclasses import dataclass
from pathlib import Path

SWEEP_COLOURS = {"strong": "#c44e00", "weak": "#0060b0"}


@dataclass
class Run:
    """One workload of one benchmark. Times are seconds a step, averaged over the ranks."""

    ranks: int
    batch: int
    items: str
    items_per_second: float
    compute: float
    update: float
    all_reduce: float
    input: float
    reduced_bytes: int
    scattered_bytes: int  # these two are 0 unless the model is sharded
    broadcast_bytes: int


def read_run(path: Path, workload: str) -> Run:
    try:
        report = json.loads(path.read_bytes())
        figures = report["workloads"][workload]
        steps = figures["problem"]["steps"]
        compute, update, all_reduce, waiting = (
            figures[f"{phase}_seconds"] / steps for phase in ("compute", "update", "all_reduce", "input")
        )
        return Run(
            report["ranks"],
            figures["problem"]["batch"],
            figures["items"],
            figures["items_per_second"],
            compute,
            update,
            all_reduce,
            waiting,
            figures["reduced_bytes_per_step"],
            figures.get("scattered_bytes_per_step", 0),
            figures.get("broadcast_bytes_per_step", 0),
        )
    except OSError as error:
        sys.exit(f"cannot read {path}: {error.strerror}")
    except (ValueError, KeyError, TypeError, ZeroDivisionError) as error:
        sys.exit(f"{path} is not the JSON of 'infogeo bench' for {workload}: {error!r}")


def efficiency(run: Run, first: Run) -> float:
    return run.items_per_second / run.ranks / (first.items_per_second / first.ranks)


def draw(sweeps: dict[str, list[Run]], workload: str) -> str:
    """Throughput against ranks, both logarithmic. Each point has its efficiency, each sweep its ideal."""
    runs = [run for sweep in sweeps.values() for run in sweep]
    most_ranks = max(2, *(run.ranks for run in runs))
    rates = [
        rate for run in runs for rate in (run.items_per_second, run.items_per_second / run.ranks * most_ranks)
    ]
    low, high = math.floor(math.log2(min(rates)) - 0.2), math.ceil(math.log2(max(rates)) + 0.2)

    def x(ranks: float) -> float:
        return round(130 + 470 * math.log2(ranks) / math.log2(most_ranks), 1)

    def y(rate: float) -> float:
        return round(370 - 320 * (math.log2(rate) - low) / (high - low), 1)

    def text(left: float, top: float, words: str, anchor: str = "middle", colour: str = "black") -> str:
        return (
            f'<text x="{left}" y="{top}" text-anchor="{anchor}" fill="{colour}">{html.escape(words)}</text>'
        )

    def line(points: list[tuple[float, float]], colour: str, style: str = "") -> str:
        joined = " ".join(f"{left},{top}" for left, top in points)
        return f'<polyline points="{joined}" fill="none" stroke="{colour}" {style}/>'

    parts = [text(350, 25, f"{workload}: {runs[0].items} a second, and efficiency"), text(365, 415, "ranks")]
    for rate in (2.0**power for power in range(low, high + 1)):
        parts += [
            line([(105, y(rate)), (625, y(rate))], "#ddd"),
            text(98, y(rate) + 4, f"{rate:,.0f}", "end"),
        ]
    parts += [text(x(ranks), 392, str(ranks)) for ranks in sorted({run.ranks for run in runs})]
    for place, (name, sweep) in enumerate(sweeps.items()):
        colour, first = SWEEP_COLOURS[name], sweep[0]
        ideal = first.items_per_second / first.ranks
        parts += [
            text(115, 68 + 18 * place, f"{name} scaling (dashed: ideal)", "start", colour),
            line([(x(n), y(n * ideal)) for n in (first.ranks, most_ranks)], colour, 'stroke-dasharray="4 4"'),
            line([(x(run.ranks), y(run.items_per_second)) for run in sweep], colour, 'stroke-width="2"'),
        ]
        for run in sweep:
            left, top = x(run.ranks), y(run.items_per_second)
            parts.append(f'<circle cx="{left}" cy="{top}" r="4" fill="{colour}"/>')
            parts.append(text(left, top + (20, -10)[place], f"{efficiency(run, first):.0%}", colour=colour))
    frame = (
        'xmlns="http://www.w3.org/2000/svg" width="660" height="430" font-family="sans-serif" font-size="13"'
    )
    return "\n".join([f"<svg {frame}>", '<rect width="660" height="430" fill="white"/>', *parts, "</svg>\n"])


def plot(options: argparse.Namespace) -> None:
    sweeps = {}
    for name in SWEEP_COLOURS:
        runs = [read_run(path, options.workload) for path in options.folder.glob(f"{name}-*.json")]
        if runs:
            sweeps[name] = sorted(runs, key=lambda run: run.ranks)
    if not sweeps:
        sys.exit(f"{options.folder} has no strong-N.json or weak-N.json; jobs/scaling.sbatch makes them")
    print("sweep   ranks     batch     items/s  efficiency  all-reduce")
    for name, sweep in sweeps.items():
        for run in sweep:
            waiting = run.all_reduce / (run.compute + run.update + run.all_reduce + run.input)
            print(
                f"{name:6} {run.ranks:6} {run.batch:9} {run.items_per_second:11.0f}"
                f" {efficiency(run, sweep[0]):11.0%} {waiting:11.0%}"
            )
    picture = options.folder / f"{options.workload}.svg"
    picture.write_text(draw(sweeps, options.workload), encoding="utf-8")
    print(f"The plot is {picture}")


def all_reduce_seconds(ranks: int, size: int, options: argparse.Namespace) -> float:
    """A ring's bytes within a node and then between nodes, and a tree's latency (Thakur and others, 2005)."""
    on_node = min(ranks, options.per_node)
    nodes = math.ceil(ranks / on_node)
    within = (1 - 1 / on_node) / options.node_bandwidth
    between = (1 - 1 / nodes) / options.network_bandwidth
    return float(2 * size * (within + between) / 1e9 + 2 * math.log2(ranks) * options.latency / 1e6)


def trade_seconds(ranks: int, run: Run, options: argparse.Namespace) -> float:
    """Four messages to each other owner in turn, with no overlap. A node's ranks share its network link."""
    on_node = min(ranks, options.per_node)
    for_each = run.scattered_bytes / ranks + run.broadcast_bytes
    within = (on_node - 1) / options.node_bandwidth
    between = (ranks - on_node) * on_node / options.network_bandwidth
    hops = 4 * (ranks - 1) + 2 * math.log2(ranks)
    return float(for_each * (within + between) / 1e9 + hops * options.latency / 1e6)


def predict(options: argparse.Namespace) -> None:
    run = read_run(options.benchmark, options.workload)
    is_sharded = run.scattered_bytes > 0
    if is_sharded and run.ranks > 1:
        sys.exit(f"{options.benchmark} is of a sharded model on {run.ranks} ranks; predict from one rank")
    per_rank = run.batch / run.ranks
    work = (run.compute + run.input) / options.speed_up
    update = run.update / options.speed_up
    traffic = (
        f"{run.scattered_bytes / 1e6:.2f} MB scattered and {run.broadcast_bytes / 1e6:.2f} MB broadcast"
        if is_sharded
        else f"{run.reduced_bytes / 1e6:.2f} MB summed"
    )
    print(f"Measured: {1e6 * (run.compute + run.input) / per_rank:.2f} us an item", end=", ")
    print(f"{1e3 * run.update:.2f} ms to update, {traffic} a step.")
    print(f"A prediction, for devices {options.speed_up:g} times as fast:\n")
    name, last = (
        ("Trade", "Step, ms") if is_sharded else ("All-reduce", f"Batch for {options.efficiency:.0%}")
    )
    print(f"| Ranks | {name}, ms | Efficiency at {per_rank:,.0f} a rank | {last} |\n|---|---|---|---|")
    for ranks in options.ranks:
        if is_sharded:  # the owners share the update, but the traffic grows with the batch
            link = trade_seconds(ranks, run, options)
            share = (work + update) / (work + update + link)
            last = f"{1e3 * (work + update + link):.2f}"
        else:
            link = all_reduce_seconds(ranks, run.reduced_bytes, options)
            share = work / (work + update + link)
            needed = options.efficiency / (1 - options.efficiency) * (update + link) / work * per_rank * ranks
            last = f"{float(f'{needed:.2g}'):,.0f}"
        print(f"| {ranks} | {1e3 * link:.2f} | {share:.0%} | {last} |")


def positive(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise ValueError(text)
    return float(text)


def count(text: str) -> int:
    return int(positive(str(int(text))))


def fraction(text: str) -> float:
    return 1 - positive(str(1 - positive(text)))


def main() -> None:
    parser = argparse.ArgumentParser(
        description="Plot a scaling sweep, or predict one from a single benchmark."
    )
    commands = parser.add_subparsers(dest="command", required=True)
    style = argparse.ArgumentDefaultsHelpFormatter
    plotting = commands.add_parser("plot", help="a table and an SVG of a sweep", formatter_class=style)
    plotting.add_argument("folder", type=Path, help="from jobs/scaling.sbatch")
    model = commands.add_parser("predict", help="efficiency and the batch needed", formatter_class=style)
    model.add_argument("benchmark", type=Path, help="from 'infogeo bench -o FILE'")
    model.add_argument(
        "--ranks", type=count, nargs="+", default=[8, 16, 32, 64, 128, 256, 512], help="to predict for"
    )
    model.add_argument("--per-node", type=count, default=8, help="ranks on a node")
    model.add_argument(
        "--node-bandwidth", type=positive, default=300, help="GB/s that a rank sends within its node"
    )
    model.add_argument(
        "--network-bandwidth", type=positive, default=50, help="GB/s that a node sends to others"
    )
    model.add_argument("--latency", type=positive, default=5, help="microseconds a hop")
    model.add_argument("--efficiency", type=fraction, default=0.8, help="to find the batch for")
    model.add_argument("--speed-up", type=positive, default=1, help="of your devices over the benchmark's")
    for command in (plotting, model):
        command.add_argument("--workload", default="lda", help="of the benchmark")
    options = parser.parse_args()
    (plot if options.command == "plot" else predict)(options)


if __name__ == "__main__":
    main()
