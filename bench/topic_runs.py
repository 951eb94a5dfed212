"""Runs infogeo's commands for the topic benchmarks."""

import json
import os
import subprocess
import time
from pathlib import Path
from typing import Any

import h5py
from scipy.sparse import csr_matrix

MPIRUN = Path(__file__).resolve().parent.parent / "jobs" / "mpirun-here.sh"


def infogeo(*arguments: object, ranks: int = 1, wrapper: tuple[object, ...] = ()) -> Any:
    launcher = [] if ranks == 1 else [MPIRUN, "-n", ranks]
    flags = ("--device", "cpu", "--overwrite", "--quiet", "--json")
    command = [*launcher, *wrapper, "infogeo", *arguments, *flags]
    return json.loads(subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE).stdout)


def cpu_seconds() -> float:
    """Of this process and its finished children."""
    return sum(os.times()[:4])


def process_seconds(*arguments: object) -> float:
    start = time.perf_counter()
    infogeo(*arguments, "--threads", 1)
    return time.perf_counter() - start


def import_part(folder: Path, part: str, corpus: Path) -> csr_matrix:
    (source,) = folder.glob(f"*.{part}.ldac*")
    infogeo("corpus", "import", source, "--vocabulary", folder / "vocab.txt", "-o", corpus)
    with h5py.File(corpus) as file:
        counts = file["counts"]
        arrays = (counts["data"][:].astype(float), counts["indices"][:], counts["indptr"][:])
        return csr_matrix(arrays, shape=tuple(counts.attrs["shape"]))
