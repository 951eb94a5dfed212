#!/usr/bin/env python3
"""Puts the fastest variants that gpu-check found on a card in the table of its architecture."""

import argparse
import math
import sys
from collections import defaultdict
from pathlib import Path

from shapes import Record, read_records

TABLE = Path(__file__).resolve().parents[2] / "kernels/cuda/winners.inc"
LEAST_GAIN = 1.03  # less is noise

Tuning = dict[str, int]


def tuning_of(record: Record) -> Tuning:
    return {name: int(value) for name, value in (pair.split("=") for pair in record["tuning"].split(","))}


def by_case(records: list[Record]) -> dict[str, list[Record]]:
    """A case's first record has the knobs' first candidates."""
    cases = defaultdict(list)
    for record in records:
        cases[record["case"]].append(record)
    return cases


def gain_of(tuning: Tuning, runs: list[Record]) -> float:
    """Over the first run; 0 for a variant that changes the bits or has not run."""
    wanted = {name: tuning.get(name, first) for name, first in tuning_of(runs[0]).items()}
    same = (run for run in runs if tuning_of(run) == wanted and run["hash"] == runs[0]["hash"])
    return float(next((runs[0]["seconds"] / run["seconds"] for run in same), 0))


def choose(records: list[Record]) -> Tuning:
    """The knobs that differ from their first candidates. Cases that share a knob have an equal say in it."""
    cases = list(by_case(records).values())
    chosen: Tuning = {}
    for runs in cases:
        first = tuning_of(runs[0])
        affected = [others for others in cases if first.keys() & tuning_of(others[0]).keys()]
        gains = [
            math.prod(gain_of(chosen | tuning, others) for others in affected) ** (1 / len(affected))
            for tuning in ({}, *map(tuning_of, runs))
        ]
        if max(gains) > LEAST_GAIN * gains[0]:
            chosen |= tuning_of(runs[gains.index(max(gains)) - 1])
    firsts = {name: value for runs in cases for name, value in tuning_of(runs[0]).items()}
    return {name: value for name, value in chosen.items() if value != firsts[name]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="with the results of 'gpu-check variants'")
    parser.add_argument("--table", type=Path, default=TABLE)
    options = parser.parse_args()
    records = read_records(options.folder / "variants.jsonl")
    if not records or records[0]["seconds"] is None:
        sys.exit(f"{options.folder} has no variants that were timed on a card")
    capability, card = records[0]["capability"], records[0]["card"]
    tried = {name for record in records for name in tuning_of(record)}
    outdated = tuple(f"{{{capability}, &knobs::{name}," for name in tried)
    lines = [line for line in options.table.read_text().splitlines() if not line.startswith(outdated)]
    rows = [
        f"{{{capability}, &knobs::{name}, {value}}},  // {card}" for name, value in choose(records).items()
    ]
    options.table.write_text("\n".join([*lines, *rows, ""]))
    print("\n".join(rows) or "No variant is clearly faster than the first candidates.")


if __name__ == "__main__":
    main()
