#!/usr/bin/env python3
"""Prints the results of gpu-check as tables in Markdown."""

import argparse
import csv
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from shapes import Record, read_records
from winners import by_case

PROFILE_COLUMNS = {
    "launch__registers_per_thread": "Registers",
    "sm__warps_active.avg.pct_of_peak_sustained_active": "Occupancy, %",
    "sm__throughput.avg.pct_of_peak_sustained_elapsed": "Busiest unit, %",
    "gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed": "Memory, %",
}


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = ["| " + " | ".join(map(str, row)) + " |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:], "", ""]) if lines[1:] else ""


def short(number: float) -> str:
    unit, suffix = next(
        pair
        for pair in ((1e12, " T"), (1e9, " G"), (1e6, " M"), (1e3, " k"), (1, ""))
        if number >= 0.9995 * pair[0] or pair[0] == 1
    )
    return f"{number / unit:.3g}{suffix}"


def floor_rate(ours: Record, ceilings: dict[str, float]) -> float | None:
    """Items a second if arithmetic or memory were the only cost. The faster kind of unit counts."""
    if not {ours["arithmetic"], "memory"} <= ceilings.keys():
        return None
    peak = max(ceilings[ours["arithmetic"]], ceilings["f64" if "f64" in ours["arithmetic"] else "f32"])
    return float(min(peak / ours["flops"], ceilings["memory"] / ours["bytes"]))


def workload_rows(records: list[Record], ceilings: dict[str, float]) -> Iterable[Sequence[object]]:
    for ours in (record for record in records if record.get("tool") == "infogeo"):
        rate, floor = ours["per_second"], floor_rate(ours, ceilings)
        peers = [r for r in records if r.get("shape") == ours["shape"] and "tool" in r and r is not ours]
        best = max((r for r in peers if "per_second" in r), key=lambda r: r["per_second"], default=None)
        timed = {r["tool"] for r in peers if "per_second" in r}
        untimed = ", ".join(r["peer"] for r in records if "peer" in r and r["peer"] not in timed)
        yield (
            ours["shape"],
            f"{short(rate)} {ours['items']}",
            f"{rate / floor:.1%} of {short(floor)}" if floor else "-",
            (f"{best['tool']}: {short(best['per_second'])}" if best else "-")
            + (f" (not timed: {untimed})" if untimed else ""),
            f"{rate / best['per_second']:.3g}" if best else "-",
        )


def variant_rows(records: list[Record]) -> Iterable[Sequence[object]]:
    for case, runs in by_case(records).items():
        same = [run for run in runs if run["hash"] == runs[0]["hash"]]
        times: Sequence[str] = ("-", "-", "-")
        if runs[0]["seconds"] is not None:
            best = min(same, key=lambda run: run["seconds"])
            times = (
                f"{1e3 * runs[0]['seconds']:,.4g}",
                f"{1e3 * best['seconds']:,.4g}",
                f"`{best['tuning']}`",
            )
        yield (f"`{case}`", f"{len(same)} of {len(runs)}", *times)


def profile_rows(path: Path) -> Iterable[Sequence[object]]:
    """Each case has a row of metrics' names, one of units and one of values, all after the case's name."""
    cases: dict[str, list[list[str]]] = {}
    for case, *cells in csv.reader(path.read_text().splitlines() if path.exists() else []):
        cases.setdefault(case, []).append(cells)
    for case, rows in cases.items():
        metrics = dict(zip(rows[0], rows[-1], strict=False))
        values = (metrics.get(name) for name in PROFILE_COLUMNS)
        yield (f"`{case}`", *(f"{float(value):.0f}" if value else "-" for value in values))


def tables_of(folder: Path) -> str:
    records = read_records(folder / "figures.jsonl")
    node = next((record for record in records if "card" in record), None)
    if node is None:
        raise ValueError(f"{folder} has no figures of gpu-check")
    ceilings = {record["ceiling"]: record["per_second"] for record in records if "ceiling" in record}
    peaks = [short(rate) + ("B/s" if name == "memory" else "FLOP/s") for name, rate in ceilings.items()]
    calls = [
        (r["shape"], r["tensors"], short(r["per_second"])) for r in read_records(folder / "tensors.jsonl")
    ]
    versions = node["versions"]
    return (
        table(("Ceiling", *ceilings), [("Measured", *peaks)])
        + table(
            ("Workload", "A second", "Share of the floor's rate", "Fastest peer", "Times its speed"),
            workload_rows(records, ceilings),
        )
        + table(("From Python", "On tensors of", "Matrices a second"), calls)
        + table(
            ("Kernel", "Variants with the same bits", "Untuned, ms", "Best, ms", "Its knobs"),
            variant_rows(read_records(folder / "variants.jsonl")),
        )
        + table(("Kernel", *PROFILE_COLUMNS.values()), profile_rows(folder / "ncu.csv"))
        + ("Rehearsed on a CPU" if node["rehearsal"] else f"Measured on one {node['card']}")
        + f", with CUDA {versions['CUDA runtime']} and infogeo {versions['infogeo']}.\n"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="of 'gpu-check --folder'")
    try:
        print(tables_of(parser.parse_args().folder), end="")
    except ValueError as error:
        sys.exit(str(error))
