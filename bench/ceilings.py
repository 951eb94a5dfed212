"""What each headline workload spends on an item, and its share of ceilings measured in the same run."""

import argparse
import json
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any


def infogeo(*arguments: object) -> Any:
    command = ["infogeo", *map(str, arguments), "--threads=1", "--quiet", "--json"]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def print_row(title: str, workload: str, flags: Sequence[object], device: str) -> None:
    report = infogeo("bench", "--workload", workload, *flags, "--device", device)
    figures, ceilings = report["workloads"][workload], report["ceilings"]
    rate, flops, moved = (figures[f"{name}_per_second"] for name in ("items", "flops", "bytes"))
    peak = flops / figures["flops_share_of_ceiling"]
    print(
        f"| {title} | {flops / rate:,.0f} | {moved / rate:,.0f} | {rate:,.0f} "
        f"| {flops / peak:.0%} of {peak / 1e9:,.0f} "
        f"| {figures['bytes_share_of_ceiling']:.0%} of {ceilings['memory_bytes_per_second'] / 1e9:,.0f} |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="has vocab.txt and NAME.train.ldac[.xz]")
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    options = parser.parse_args()
    (counts,) = options.folder.glob("*.train.ldac*")
    print(
        "| Item | Operations | Bytes | Items a second | Share of GFLOP/s | Share of GB/s |\n"
        + "|---" * 6
        + "|"
    )
    with tempfile.TemporaryDirectory() as work:
        corpus = Path(work) / "train.h5"
        infogeo("corpus", "import", counts, "--vocabulary", options.folder / "vocab.txt", "-o", corpus)
        cases: list[tuple[str, str, Sequence[object]]] = [
            (
                f"A document of `{options.folder.name}`",
                "lda",
                ["--corpus", corpus, "--batch=1050", "--steps=50"],
            ),
            *((f"A logarithm, n = {n}", "spd", [f"--size={n}"]) for n in (3, 8, 32)),
            ("A candidate of xNES, d = 1,000", "nes", ["--dim=1000", "--batch=24", "--steps=100"]),
            ("An example's Kronecker factors, width 784", "fisher", ["--width=784"]),
        ]
        for title, workload, flags in cases:
            print_row(title, workload, flags, options.device)


if __name__ == "__main__":
    main()
